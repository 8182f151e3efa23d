//! What is done to every format's records once they are read: counting unusable times, and
//! finding the GPU of each copy.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use crate::base::parallel;
use crate::base::text::{printable, was_not_utf8};
use crate::trace::{
    AgentKind, Allocation, Allocations, Calls, Cell, Column, Copies, Counters, Dispatches, Interval, Markers,
    Name, Oddities, Oddity, Process, ProcessRecords, Samples, UmEvents, Want,
};

/// The columns that readers and [`finish`] need in order to give the wanted ones.
pub(super) fn widened(mut want: Want) -> Want {
    want |= Copies::ALL.when(want.any(Copies::ALL)) | Allocations::ALL.when(want.any(Allocations::ALL));
    want |= Markers::times().when(want.any(Markers::kind)) | Samples::ALL.when(want.any(Samples::ALL));
    want | (Counters::ALL | Dispatches::dispatch_id).when(want.any(Counters::ALL))
}

fn count_times(oddities: &mut Oddities, table: &str, rows: usize, starts: &Column<i64>, ends: &Column<i64>) {
    for row in (0..rows).filter(|row| Interval::new(starts.at(*row), ends.at(*row)).is_none()) {
        match (starts.at(row), ends.at(row)) {
            (start, end) if start > 0 && !end.is_null() => {
                oddities.note(Oddity::EndsBeforeStart, || format!("a {table} from {start} to {end} ns"));
            }
            _ => oddities.note(Oddity::Untimed, || format!("a {table}")),
        }
    }
}

/// No further outside the process's life than it is long.
fn plausible_times(process: &Process) -> Interval {
    const LEAST_DISTANCE_NS: i64 = 10_000_000_000;
    let life = process.start_ns.zip(process.end_ns).and_then(|(start, end)| Interval::new(start, end));
    life.map_or(Interval { start: 0, end: i64::MAX }, |life| {
        let distance = life.duration().max(LEAST_DISTANCE_NS);
        Interval { start: life.start - distance, end: life.end.saturating_add(distance) }
    })
}

fn count_odd_names(records: &mut ProcessRecords) {
    const SHOWN_LETTERS: usize = 60;
    for name in records.names.iter() {
        let shown = || {
            printable(
                &name.chars().take_while(|letter| *letter != '\0').take(SHOWN_LETTERS).collect::<String>(),
            )
            .into_owned()
        };
        // A writer may store the one NUL that ends a C string.
        if name.contains("\0\0") {
            records.oddities.note(Oddity::DamagedName, || {
                format!("after \"{}\" in {}", shown(), records.process.path.display())
            });
        } else if was_not_utf8(name) {
            records.oddities.note(Oddity::NameNotUtf8, || {
                format!("\"{}\" in {}", shown(), records.process.path.display())
            });
        }
    }
}

/// For the dispatches and calls read so far, before they are drained.
pub(super) fn batch(records: &mut ProcessRecords, want: Want) {
    const WORTH_A_THREAD: usize = 100_000;
    let ProcessRecords { tables, oddities, process, .. } = records;
    let (dispatches, calls) = (&tables.dispatches, &tables.calls);
    let plausible = plausible_times(process);
    let is_plausible = |time: &Interval| time.start >= plausible.start && time.end <= plausible.end;
    let are_read = |starts, ends| want.any(starts) && want.any(ends);
    // One quick pass shows whether there is anything to count.
    let has_odd_dispatches = || {
        are_read(Dispatches::start_ns, Dispatches::end_ns)
            && dispatches.intervals().filter(|(_, time)| is_plausible(time)).count() < dispatches.len()
    };
    let has_odd_calls =
        || are_read(Calls::start_ns, Calls::end_ns) && calls.intervals().count() < calls.len();
    let (has_odd_dispatches, has_odd_calls) = if dispatches.len().min(calls.len()) > WORTH_A_THREAD {
        parallel::join(has_odd_dispatches, has_odd_calls)
    } else {
        (has_odd_dispatches(), has_odd_calls())
    };
    if has_odd_dispatches {
        count_times(oddities, "dispatch", dispatches.len(), &dispatches.start_ns, &dispatches.end_ns);
        for (_, time) in dispatches.intervals().filter(|(_, time)| !is_plausible(time)) {
            oddities.note(Oddity::FarOutsideProcess, || {
                format!("a dispatch from {} to {} ns", time.start, time.end)
            });
        }
    }
    if has_odd_calls {
        count_times(oddities, "call", calls.len(), &calls.start_ns, &calls.end_ns);
    }
    // Formats without an agent list name their GPUs only by using them.
    let mut seen = FxHashSet::default();
    let used: Vec<u32> = dispatches
        .agent_id
        .runs()
        .map(|(agent_id, _)| agent_id)
        .filter(|agent_id| seen.insert(*agent_id))
        .collect();
    for agent_id in used {
        records.add_unlisted_agent(agent_id, AgentKind::Gpu);
    }
}

/// For the other tables. Returns the copies whose agents contradict their direction, for
/// [`repair_copies`].
pub(super) fn finish(records: &mut ProcessRecords, want: Want) -> Vec<usize> {
    batch(records, want);
    count_odd_names(records);
    settle_scratch(&mut records.tables.allocations, want);
    let ProcessRecords { tables, oddities, .. } = records;
    let (markers, copies, allocations) = (&tables.markers, &tables.copies, &tables.allocations);
    count_times(oddities, "copy", copies.len(), &copies.start_ns, &copies.end_ns);
    if want.any(Markers::start_ns) && want.any(Markers::end_ns) {
        count_times(oddities, "marker", markers.len(), &markers.start_ns, &markers.end_ns);
    }
    if want.any(Allocations::start_ns) && want.any(Allocations::end_ns) {
        count_times(oddities, "allocation", allocations.len(), &allocations.start_ns, &allocations.end_ns);
    }
    if want.any(UmEvents::start_ns) && want.any(UmEvents::end_ns) {
        let events = &tables.um_events;
        count_times(oddities, "unified-memory event", events.len(), &events.start_ns, &events.end_ns);
    }
    (0..records.copies.len()).filter(|row| !place_copy(records, *row)).collect()
}

/// `rocpd convert` lists each scratch record twice, once with its size and once with its queue.
/// rocprofv3 files every release of scratch under one GPU, so its queue must say whose it is.
fn settle_scratch(table: &mut Allocations, want: Want) {
    if !table.level.values().any(|level| level == Name::SCRATCH) {
        return;
    }
    let mut rows: Vec<Allocation> = Vec::new();
    let mut sized: BTreeMap<(i64, i64, Name), usize> = BTreeMap::new();
    let (with_queue, others): (Vec<_>, Vec<_>) = (0..table.len())
        .map(|row| table.row(row))
        .partition(|row| row.level == Name::SCRATCH && !row.queue_id.is_null() && row.bytes.is_null());
    for row in others {
        if row.level == Name::SCRATCH && row.queue_id.is_null() {
            sized.insert((row.start_ns, row.end_ns, row.name), rows.len());
        }
        rows.push(row);
    }
    for row in with_queue {
        match sized.remove(&(row.start_ns, row.end_ns, row.name)) {
            Some(twin) => {
                rows[twin] =
                    Allocation { bytes: rows[twin].bytes, correlation_id: rows[twin].correlation_id, ..row }
            }
            None => rows.push(row),
        }
    }
    let is_on_a_queue = |row: &Allocation| row.level == Name::SCRATCH && !row.queue_id.is_null();
    let mut gpus_of_queue: BTreeMap<i64, BTreeSet<u32>> = BTreeMap::new();
    for row in rows.iter().filter(|row| is_on_a_queue(row) && row.name == Name::ALLOC) {
        gpus_of_queue.entry(row.queue_id).or_default().insert(row.agent_id);
    }
    *table = Allocations::new(want);
    for mut row in rows {
        if is_on_a_queue(&row)
            && let Some(gpu) = gpus_of_queue.get(&row.queue_id).and_then(|gpus| only(gpus.iter().copied()))
        {
            row.agent_id = gpu;
        }
        table.push(row);
    }
}

/// The kinds of a direction's source and destination.
fn ends_of(direction: Name) -> Option<[AgentKind; 2]> {
    use AgentKind::{Cpu, Gpu};
    match direction {
        Name::HOST_TO_DEVICE => Some([Cpu, Gpu]),
        Name::DEVICE_TO_HOST => Some([Gpu, Cpu]),
        Name::DEVICE_TO_DEVICE => Some([Gpu, Gpu]),
        Name::HOST_TO_HOST => Some([Cpu, Cpu]),
        _ => None,
    }
}

/// Sets a copy's GPU, if its agents agree with its direction. A reader whose format names only
/// the GPU sets `agent_id` itself.
fn place_copy(records: &mut ProcessRecords, row: usize) -> bool {
    let copy = records.copies.row(row);
    let ends = [copy.src_agent_id, copy.dst_agent_id];
    if !copy.agent_id.is_null() {
        records.add_unlisted_agent(copy.agent_id, AgentKind::Gpu);
        return true;
    }
    if let Some(kinds) = ends_of(copy.direction) {
        for (agent_id, kind) in ends.into_iter().zip(kinds) {
            records.add_unlisted_agent(agent_id, kind);
        }
        if ends.map(|agent_id| records.agent(agent_id).map(|agent| agent.kind)) != kinds.map(Some) {
            return false;
        }
    }
    if copy.direction.is_null() && ends.iter().all(|agent_id| agent_id.is_null()) {
        return false;
    }
    let gpu = ends.into_iter().find(|agent_id| records.is_gpu(*agent_id));
    records.tables.copies.agent_id.set(row, gpu.unwrap_or(u32::NULL));
    true
}

/// The columns that [`gpus_by_stream`] reads.
pub(super) fn streams() -> Want {
    Dispatches::stream_id | Dispatches::agent_id
}

pub(super) fn gpus_by_stream(dispatches: &Dispatches) -> BTreeMap<i64, BTreeSet<u32>> {
    let mut gpus: BTreeMap<i64, BTreeSet<u32>> = BTreeMap::new();
    for row in 0..dispatches.len() {
        gpus.entry(dispatches.stream_id.at(row)).or_default().extend(dispatches.agent_id.get(row));
    }
    gpus
}

fn only(gpus: impl IntoIterator<Item = u32>) -> Option<u32> {
    let gpus: BTreeSet<u32> = gpus.into_iter().collect();
    gpus.first().copied().filter(|_| gpus.len() == 1)
}

pub(super) fn only_gpu(records: &ProcessRecords) -> Option<u32> {
    only(records.agents.iter().filter(|agent| agent.kind == AgentKind::Gpu).map(|agent| agent.agent_id))
}

/// Trusts the direction, and takes the GPU from the copy's stream, else the only GPU, else the
/// only one in use, else the only one among its agents.
pub(super) fn repair_copies(
    records: &mut ProcessRecords,
    rows: &[usize],
    gpus_by_stream: &BTreeMap<i64, BTreeSet<u32>>,
) {
    let sole_gpu = only_gpu(records).or_else(|| only(gpus_by_stream.values().flatten().copied()));
    for &row in rows {
        let copy = records.copies.row(row);
        let place = || format!("the {} at {} ns", records.names.text(copy.name), copy.start_ns);
        let Some(kinds) = ends_of(copy.direction) else {
            // It names no direction and no agent, so only a process with one GPU shows where it ran.
            match sole_gpu {
                Some(gpu) => records.tables.copies.agent_id.set(row, gpu),
                None => records.oddities.note(Oddity::CopyWithoutGpu, place),
            }
            continue;
        };
        let ends = [copy.src_agent_id, copy.dst_agent_id];
        let gpu =
            (copy.stream_id.known().and_then(|stream| only(gpus_by_stream.get(&stream)?.iter().copied())))
                .or(sole_gpu)
                .or_else(|| only(ends.into_iter().filter(|agent_id| records.is_gpu(*agent_id))))
                .filter(|_| kinds.contains(&AgentKind::Gpu));
        if gpu.is_none() && kinds.contains(&AgentKind::Gpu) {
            records.oddities.note(Oddity::CopyWithoutGpu, place);
        } else if ends.iter().any(|agent_id| !agent_id.is_null()) {
            records.oddities.note(Oddity::CopyAgentsRepaired, place);
        }
        let [src, dst] = [0, 1].map(|end| match kinds[end] {
            AgentKind::Gpu => gpu.unwrap_or(u32::NULL),
            _ if records.is_gpu(ends[end]) => u32::NULL,
            _ => ends[end],
        });
        let copies = &mut records.tables.copies;
        copies.agent_id.set(row, gpu.unwrap_or(u32::NULL));
        copies.src_agent_id.set(row, src);
        copies.dst_agent_id.set(row, dst);
    }
}
