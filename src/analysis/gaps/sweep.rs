//! Lays the GPU's work out in lanes, in order of start.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use super::causes::{Explainer, Gap, HostSide};
use super::walk::{Totals, Walk};
use super::{Grouping, Options};
use crate::analysis::filter::Selection;
use crate::analysis::ordering::sort_nearly_sorted;
use crate::trace::{ByName, Cell, Interval, Name, ProcessTrace};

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

/// The work whose gaps are measured together: that of a GPU, or of one queue, stream or launch on it.
pub(crate) struct Lane {
    pub agent_id: u32,
    /// The queue, stream or correlation id, as the grouping says; else null.
    pub id: i64,
    /// In order of start.
    pub operations: Vec<Operation>,
}

pub(super) struct Swept<'a> {
    pub trace: &'a ProcessTrace,
    pub selection: Selection<'a>,
    pub is_communication: ByName<bool>,
}

/// The gaps of one process, or of several that share a clock.
pub(crate) struct Sweep<'a> {
    pub(super) processes: Vec<Swept<'a>>,
    pub(super) options: &'a Options,
    hosts: OnceLock<Vec<HostSide>>,
}

impl<'a> Sweep<'a> {
    /// The processes must have been read with [`Options::want`].
    pub fn new(traces: impl IntoIterator<Item = &'a ProcessTrace>, options: &'a Options) -> Self {
        let prepare = |trace: &'a ProcessTrace| Swept {
            trace,
            selection: options.filter.select(trace),
            is_communication: trace.names.classify(|name| options.communication.is_match(name)),
        };
        Self { processes: traces.into_iter().map(prepare).collect(), options, hosts: OnceLock::new() }
    }

    /// For each process. Built on first use, so that it can be built beside the lanes.
    pub(super) fn hosts(&self) -> &[HostSide] {
        self.hosts.get_or_init(|| self.processes.iter().map(|swept| HostSide::new(swept.trace)).collect())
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
    pub(super) fn correlation_id(&self, operation: Operation) -> i64 {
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

    /// Reports a lane's gaps in order. `None` if the filter keeps none of its work.
    pub fn run(&self, lane: &Lane, mut on_gap: impl FnMut(&Gap)) -> Option<Totals> {
        let (mut walk, mut explainer) = (Walk::default(), Explainer::new(self));
        walk.advance(self, &lane.operations, |pause| on_gap(&explainer.explain(pause)));
        walk.totals()
    }
}
