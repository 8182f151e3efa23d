//! What synchronizations and streams waited for.
//!
//! No capture records the arguments of `hipStreamWaitEvent`, and what a wait was for matters most
//! where the timestamps do not show it: a wait that cost nothing can set the pace once the host is
//! faster. Keeping every order that happened to hold would forbid all overlap in a replay. So the
//! waits are read as frameworks write them, as forks from a thread's main stream and joins to it:
//!
//! ```text
//! calls   launch A   wait   launch B   launch C   wait   launch D
//! main    [   A   ]--.-----------------[   C   ]-----.---[   D   ]
//! side                '-fork-[       B       ]--join-'
//! ```
//!
//! If the next launch after a wait goes to a side stream, that stream waited for the main one. Any
//! other wait makes the main stream wait for the side stream that was last given work.

mod calls;

use super::{Ends, Layout, OVERLAP_NS};
use crate::analysis::critical_path::process::Process;
use crate::base::ordering::sort_nearly_sorted;
use crate::derive::kinds::CallKind;
use crate::trace::{Cell, Interval};

/// A wait is looked for among so many streams and events, the latest first.
const MOST_CANDIDATES: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct EventWait {
    pub waiter: u32,
    pub awaited: u32,
}

#[derive(Default)]
pub(super) struct StreamWaits {
    /// By waiter.
    pub events: Vec<EventWait>,
    /// For each operation, the unrecorded packets before it in its lane. Empty if there are none.
    pub barriers: Vec<u8>,
}

#[derive(Clone, Default)]
struct Stream {
    /// Its operations, in order of launch.
    launched: Vec<u32>,
    /// How many of them a main stream has waited for.
    joined: usize,
}

/// The state of the threads that have one main stream.
#[derive(Clone, Default)]
struct Feeder {
    last_launched: Option<u32>,
    /// The wait calls since the last launch.
    new_waits: Vec<u32>,
    /// Earlier wait calls, which hold up the main stream's next operation.
    joins: Vec<u32>,
    /// The operation before an event that was just recorded, and that a stream may yet wait for.
    new_record: Option<u32>,
    /// Those before the events that no stream waited for at once.
    records: Vec<u32>,
    /// How many newer events of the main stream the last wait for one passed over.
    records_passed: usize,
    last_device_sync: u32,
}

struct Reader<'a> {
    process: &'a Process,
    layout: &'a Layout<'a>,
    ends: &'a Ends,
    streams: Vec<Stream>,
    /// The streams that were given work last, the latest first.
    recent: Vec<u32>,
    barriers_of_lane: Vec<u8>,
    found: StreamWaits,
}

/// Also tells the process what its calls awaited.
pub(super) fn find(process: &mut Process, layout: &Layout, ends: &Ends) -> StreamWaits {
    let call_of = |operation: &u32| process.work(*operation).call;
    let mut launched: Vec<u32> =
        (0..process.operations.len() as u32).filter(|operation| !call_of(operation).is_null()).collect();
    sort_nearly_sorted(&mut launched, call_of);
    let records_event: Vec<bool> =
        process.labels.iter().map(|label| label.name.contains("EventRecord")).collect();
    let mut reader = Reader {
        process,
        layout,
        ends,
        streams: vec![Stream::default(); layout.streams],
        recent: Vec::new(),
        barriers_of_lane: vec![0; layout.lanes],
        found: StreamWaits::default(),
    };
    let mut feeders = vec![Feeder::default(); layout.streams];
    let (mut awaited, mut rest) = (Vec::new(), &launched[..]);
    for ((call, &main), position) in process.calls.iter().zip(&layout.main_streams).zip(0..) {
        let own;
        (own, rest) =
            rest.split_at(rest.iter().take_while(|operation| call_of(operation) == position).count());
        let (feeder, kind) = (&mut feeders[main as usize], layout.call_kind(call));
        if kind == CallKind::StreamWait {
            feeder.new_record = None;
            feeder.new_waits.push(position);
        } else if records_event[call.label as usize] {
            reader.keep_record(feeder);
            feeder.new_record = feeder.last_launched;
        } else if kind != CallKind::Other || !own.is_empty() {
            reader.keep_record(feeder);
            for &operation in own {
                reader.launch(feeder, main, operation);
            }
            awaited.extend(reader.awaited_by(feeder, main, position, own).map(|found| (position, found)));
        }
    }
    let mut found = reader.found;
    process.awaited = awaited.into_iter().collect();
    found.events.sort_by_key(|wait| wait.waiter);
    found
}

impl Reader<'_> {
    fn time(&self, operation: u32) -> Interval {
        self.process.work(operation).time
    }

    fn last_of(&self, stream: u32) -> Option<u32> {
        self.streams[stream as usize].launched.last().copied()
    }

    /// Puts a barrier into the lane of an operation.
    fn add_barrier(&mut self, beside: Option<u32>) {
        if let Some(operation) = beside {
            let count = &mut self.barriers_of_lane[self.layout.places[operation as usize].lane as usize];
            *count = count.saturating_add(1);
        }
    }

    fn keep_record(&mut self, feeder: &mut Feeder) {
        if let Some(operation) = feeder.new_record.take() {
            self.add_barrier(Some(operation));
            feeder.records.push(operation);
        }
    }

    fn launch(&mut self, feeder: &mut Feeder, main: u32, operation: u32) {
        let place = self.layout.places[operation as usize];
        if !feeder.new_waits.is_empty() || !feeder.joins.is_empty() {
            self.resolve_waits(feeder, main, operation);
        }
        let barriers = std::mem::take(&mut self.barriers_of_lane[place.lane as usize]);
        if barriers > 0 {
            self.found.barriers.resize(self.process.operations.len(), 0);
            self.found.barriers[operation as usize] = barriers;
        }
        feeder.last_launched = Some(operation);
        self.streams[place.stream as usize].launched.push(operation);
        if self.recent.first() != Some(&place.stream) {
            self.recent.retain(|stream| *stream != place.stream);
            self.recent.insert(0, place.stream);
            self.recent.truncate(MOST_CANDIDATES);
        }
    }

    fn resolve_waits(&mut self, feeder: &mut Feeder, main: u32, waiter: u32) {
        let deadline = self.time(waiter).start.saturating_add(OVERLAP_NS);
        let is_on_main = self.layout.places[waiter as usize].stream == main;
        let last_on_main = self.last_of(main);
        let fork = last_on_main
            .filter(|last| !is_on_main && !feeder.new_waits.is_empty() && self.time(*last).end <= deadline);
        // The record and the wait each put a barrier into a lane, and one of them is the main stream's.
        let last_side =
            self.recent.iter().find(|stream| **stream != main).and_then(|side| self.last_of(*side));
        for wait in 0..feeder.new_waits.len() {
            self.add_barrier(last_on_main);
            self.add_barrier(if wait == 0 && fork.is_some() { Some(waiter) } else { last_side });
        }
        if let Some(awaited) = fork {
            feeder.new_waits.pop();
            self.found.events.push(EventWait { waiter, awaited });
        }
        feeder.joins.append(&mut feeder.new_waits);
        feeder.joins.drain(..feeder.joins.len().saturating_sub(MOST_CANDIDATES));
        // A fork comes after what the main stream has been told to wait for.
        if is_on_main || fork.is_some() {
            for (stream, count) in self.joined_by(&feeder.joins, main, deadline) {
                let stream = &mut self.streams[stream as usize];
                self.found.events.push(EventWait { waiter, awaited: stream.launched[count - 1] });
                if is_on_main {
                    stream.joined = count;
                }
            }
        }
        if is_on_main {
            feeder.joins.clear();
        }
    }

    /// For each of these wait calls a side stream, and how many of its operations it waited for.
    fn joined_by(&self, waits: &[u32], main: u32, deadline: i64) -> Vec<(u32, usize)> {
        let mut joined: Vec<(u32, usize)> = Vec::new();
        for &wait in waits {
            let is_free = |side: &&u32| **side != main && joined.iter().all(|(taken, _)| taken != *side);
            let candidates = self.recent.iter().filter(is_free).filter_map(|&side| {
                let stream = &self.streams[side as usize];
                let count = stream.launched.partition_point(|operation| {
                    self.process.work(*operation).call < wait && self.time(*operation).end <= deadline
                });
                (count > stream.joined).then_some((side, count))
            });
            let launch = |&(side, count): &(u32, usize)| {
                self.process.work(self.streams[side as usize].launched[count - 1]).call
            };
            let latest = candidates.max_by_key(launch);
            joined.extend(latest);
        }
        joined
    }
}
