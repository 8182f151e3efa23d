//! Walks the GPU's work in order of start, and finds each gap and its causes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::host::{HostActivity, HostTime};
use super::{Grouping, Options};
use crate::analysis::filter::Selection;
use crate::analysis::intervals::Coverage;
use crate::analysis::launches::Launches;
use crate::analysis::ordering::sort_nearly_sorted;
use crate::trace::{ByName, Cell, Interval, Name, ProcessTrace};

/// Idle time, cut at the start and the end of the call that launched the next operation. The
/// parts add up to the idle time exactly.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Causes {
    /// The host had not yet made the call.
    pub host: i64,
    /// The call was running.
    pub launch: i64,
    /// The call had returned, and the operation had not started.
    pub queued: i64,
    /// No launching call was recorded.
    pub unknown: i64,
}

impl Causes {
    /// The name and time of the largest.
    pub fn largest(self) -> (&'static str, i64) {
        let parts = [
            ("unknown", self.unknown),
            ("queued", self.queued),
            ("launch", self.launch),
            ("host", self.host),
        ];
        parts.into_iter().max_by_key(|(_, time)| *time).unwrap_or(parts[0])
    }
}

impl std::ops::AddAssign for Causes {
    fn add_assign(&mut self, other: Self) {
        self.host = self.host.saturating_add(other.host);
        self.launch = self.launch.saturating_add(other.launch);
        self.queued = self.queued.saturating_add(other.queued);
        self.unknown = self.unknown.saturating_add(other.unknown);
    }
}

/// A dispatch or a copy of one of the swept processes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operation {
    /// The process's position, doubled, plus one for a copy.
    table: u32,
    row: u32,
}

impl Operation {
    fn new(process: usize, is_copy: bool, row: usize) -> Self {
        Self { table: 2 * process as u32 + u32::from(is_copy), row: row as u32 }
    }

    pub fn process(self) -> usize {
        self.table as usize / 2
    }

    pub fn is_copy(self) -> bool {
        self.table % 2 == 1
    }

    /// In the dispatch or copy table.
    pub fn row(self) -> usize {
        self.row as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Gap {
    pub interval: Interval,
    /// The operation that ended last before the gap, and the one that ends it.
    pub before: Operation,
    pub after: Operation,
    pub causes: Causes,
    pub host: HostTime,
}

/// The work whose gaps are measured together: that of a GPU, or of one queue, stream or launch on it.
pub(crate) struct Lane {
    pub agent_id: u32,
    /// The queue, stream or correlation id, as the grouping says; else null.
    pub id: i64,
    /// In order of start.
    pub operations: Vec<Operation>,
}

pub(crate) struct Totals {
    pub span: Interval,
    pub busy_ns: i64,
    pub idle_ns: i64,
    pub dispatches: u64,
    pub copies: u64,
    pub communication_kernels: u64,
    pub communication_ns: i64,
    pub exposed_communication_ns: i64,
}

struct Swept<'a> {
    trace: &'a ProcessTrace,
    selection: Selection<'a>,
    launches: Launches,
    host: HostActivity,
    is_communication: ByName<bool>,
}

/// The gaps of one process, or of several that share a clock.
pub(crate) struct Sweep<'a> {
    processes: Vec<Swept<'a>>,
    options: &'a Options,
}

impl<'a> Sweep<'a> {
    /// The processes must have been read with [`Options::want`].
    pub fn new(traces: impl IntoIterator<Item = &'a ProcessTrace>, options: &'a Options) -> Self {
        let prepare = |trace: &'a ProcessTrace| {
            let launches = Launches::new(&trace.calls);
            Swept {
                trace,
                selection: options.filter.select(trace),
                host: HostActivity::new(trace, &launches),
                launches,
                is_communication: trace.names.classify(|name| options.communication.is_match(name)),
            }
        };
        Self { processes: traces.into_iter().map(prepare).collect(), options }
    }

    pub fn trace(&self, operation: Operation) -> &'a ProcessTrace {
        self.processes[operation.process()].trace
    }

    #[inline]
    pub fn name(&self, operation: Operation) -> Name {
        let trace = self.trace(operation);
        if operation.is_copy() { &trace.copies.name } else { &trace.dispatches.name }.at(operation.row())
    }

    /// Its time before any clipping to the window. A lane holds only operations that have one.
    #[inline]
    pub fn interval(&self, operation: Operation) -> Interval {
        let (trace, row) = (self.trace(operation), operation.row());
        match operation.is_copy() {
            true => Interval { start: trace.copies.start_ns.at(row), end: trace.copies.end_ns.at(row) },
            false => {
                Interval { start: trace.dispatches.start_ns.at(row), end: trace.dispatches.end_ns.at(row) }
            }
        }
    }

    #[inline]
    fn correlation_id(&self, operation: Operation) -> i64 {
        let trace = self.trace(operation);
        if operation.is_copy() { &trace.copies.correlation_id } else { &trace.dispatches.correlation_id }
            .at(operation.row())
    }

    /// In order of agent and id.
    pub fn lanes(&self) -> Vec<Lane> {
        let by = self.options.by;
        let mut lanes: BTreeMap<(u32, i64), Vec<Operation>> = BTreeMap::new();
        for (process, Swept { trace, selection, .. }) in self.processes.iter().enumerate() {
            let lane_id = |queue, stream, correlation| match by {
                Grouping::Gpu | Grouping::Device => i64::NULL,
                Grouping::Queue => queue,
                Grouping::Stream => stream,
                Grouping::Launch => correlation,
            };
            if trace.process.replayed {
                continue;
            }
            let (dispatches, copies) = (&trace.dispatches, &trace.copies);
            for (row, _) in
                dispatches.intervals().filter(|(row, _)| selection.gpu(dispatches.agent_id.at(*row)))
            {
                let id = lane_id(
                    dispatches.queue_id.at(row),
                    dispatches.stream_id.at(row),
                    dispatches.correlation_id.at(row),
                );
                lanes
                    .entry((dispatches.agent_id.at(row), id))
                    .or_default()
                    .push(Operation::new(process, false, row));
            }
            // Copies run on engines of their own, not on a queue.
            for (row, _) in copies.intervals().filter(|_| !self.options.kernels_only && by != Grouping::Queue)
            {
                let id = lane_id(i64::NULL, copies.stream_id.at(row), copies.correlation_id.at(row));
                for gpu in trace.copy_gpus(row).filter(|gpu| selection.gpu(*gpu)) {
                    lanes.entry((gpu, id)).or_default().push(Operation::new(process, true, row));
                }
            }
        }
        let is_graph = |id: i64, operations: &[Operation]| {
            id != 0 && !id.is_null() && operations.iter().filter(|operation| !operation.is_copy()).count() > 1
        };
        let lanes = lanes
            .into_iter()
            .filter(|((_, id), operations)| by != Grouping::Launch || is_graph(*id, operations));
        let sorted = |((agent_id, id), mut operations): (_, Vec<Operation>)| {
            sort_nearly_sorted(&mut operations, |operation| self.interval(*operation));
            Lane { agent_id, id, operations }
        };
        lanes.map(sorted).collect()
    }

    #[inline]
    fn explain(&self, interval: Interval, before: Operation, after: Operation) -> Gap {
        let Swept { trace, launches, host, .. } = &self.processes[after.process()];
        let mut gap = Gap { interval, before, after, causes: Causes::default(), host: HostTime::default() };
        let Some((thread_id, call)) = launches.launch(&trace.calls, self.correlation_id(after)) else {
            gap.causes.unknown = interval.duration();
            return gap;
        };
        let [called, returned] = [call.start, call.end].map(|cut| cut.clamp(interval.start, interval.end));
        gap.causes = Causes {
            host: called - interval.start,
            launch: returned - called,
            queued: interval.end - returned,
            unknown: 0,
        };
        if called > interval.start {
            gap.host = host.during(
                &trace.calls,
                launches,
                thread_id,
                Interval { start: interval.start, end: called },
            );
        }
        gap
    }

    /// Reports a lane's gaps in order. `None` if the filter keeps none of its work.
    ///
    /// Work that a kernel or marker filter leaves out still keeps the GPU busy, so it never turns
    /// into a gap. A gap counts if a kept operation ends it, and if the one before it was launched
    /// in a kept range too.
    pub fn run(&self, lane: &Lane, mut on_gap: impl FnMut(&Gap)) -> Option<Totals> {
        let [mut busy, mut communication, mut computation, mut with_communication] = [Coverage::default(); 4];
        let (mut idle_ns, mut dispatches, mut copies, mut communication_kernels) = (0, 0, 0, 0);
        let mut first_start = None;
        // The operation that reaches furthest so far, its end, and whether it is in a kept range.
        let mut latest: Option<(Operation, i64, bool)> = None;
        for &operation in &lane.operations {
            let Swept { selection, is_communication, .. } = &self.processes[operation.process()];
            let Some(interval) = selection.clip(self.interval(operation)) else { continue };
            let name = self.name(operation);
            let in_range = selection.launched_in_range(self.correlation_id(operation));
            let kept = in_range
                && if operation.is_copy() {
                    self.options.filter.kernel.is_none()
                } else {
                    selection.kernel(name)
                };
            if kept {
                if let Some((before, end, true)) = latest
                    && interval.start > end
                {
                    first_start.get_or_insert(end);
                    idle_ns += interval.start - end;
                    on_gap(&self.explain(Interval { start: end, end: interval.start }, before, operation));
                }
                first_start.get_or_insert(interval.start);
                busy.add(interval);
                *if operation.is_copy() { &mut copies } else { &mut dispatches } += 1;
            }
            if latest.is_none_or(|(_, end, _)| interval.end >= end) {
                latest = Some((operation, interval.end, in_range));
            }
            if !operation.is_copy() && !is_communication.at(name) {
                computation.add(interval);
                with_communication.add(interval);
            } else if !operation.is_copy() && kept {
                communication_kernels += 1;
                communication.add(interval);
                with_communication.add(interval);
            }
        }
        Some(Totals {
            span: Interval { start: first_start?, end: busy.reach },
            busy_ns: busy.length,
            idle_ns,
            dispatches,
            copies,
            communication_kernels,
            communication_ns: communication.length,
            exposed_communication_ns: with_communication.length - computation.length,
        })
    }
}
