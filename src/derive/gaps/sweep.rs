//! Lays the GPU's work out in lanes, in order of start.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;

use super::causes::{Explainer, Gap};
use super::walk::{Totals, Walk};
use crate::base::ordering::sort_nearly_sorted;
use crate::derive::filter::Selection;
use crate::derive::launches::Launches;
use crate::derive::operations::{GpuWork, Operation};
use crate::derive::{Facts, pauses};
use crate::trace::{Calls, Cell, Copies, Dispatches, Interval, Name, Want};

/// What makes one lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Grouping {
    /// Each process on each GPU
    #[default]
    Gpu,
    /// Each GPU, with all the processes that share it
    Device,
    /// Each hardware queue
    Queue,
    /// Each HIP stream
    Stream,
    /// Each launch of several kernels, such as a graph launch
    Launch,
}

/// Which work is measured together.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Layout {
    pub by: Grouping,
    pub kernels_only: bool,
}

impl Layout {
    /// Enough for a [`Sweep`] to find the gaps, with every cause `unknown`.
    pub fn want_without_causes(self) -> Want {
        GpuWork::want()
            | pauses::want()
            | Dispatches::name
            | Dispatches::queue_id.when(self.by == Grouping::Queue)
            | Dispatches::stream_id.when(self.by == Grouping::Stream)
            | Dispatches::correlation_id.when(self.by == Grouping::Launch)
            | Copies::ALL.when(!self.kernels_only)
    }

    pub fn want(self) -> Want {
        self.want_without_causes() | Dispatches::correlation_id | Launches::want() | Calls::name
    }

    /// The lane of an operation on its GPU, or `None` if it is left out.
    fn lane_id(self, facts: &Facts, operation: Operation) -> Option<i64> {
        match self.by {
            _ if operation.is_copy() && self.kernels_only => None,
            Grouping::Gpu | Grouping::Device => Some(i64::NULL),
            // Copies run on engines of their own, not on a queue.
            Grouping::Queue if operation.is_copy() => None,
            Grouping::Queue => Some(facts.dispatches.queue_id.at(operation.row())),
            Grouping::Stream => Some(operation.stream_id(facts)),
            Grouping::Launch => Some(operation.correlation_id(facts)),
        }
    }
}

/// An operation of one of the swept processes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Swept {
    /// The process's position in the sweep.
    pub process: u32,
    pub operation: Operation,
}

/// The work whose gaps are measured together: that of a GPU, or of one queue, stream or launch on it.
#[derive(Default)]
pub(crate) struct Lane<'a> {
    pub agent_id: u32,
    /// The queue, stream or correlation id, as the grouping says; else null.
    pub id: i64,
    /// In order of start.
    pub operations: Cow<'a, [Operation]>,
    /// The process of each. Empty in a sweep of one process.
    processes: Vec<u32>,
}

impl Lane<'_> {
    #[inline]
    pub fn at(&self, position: usize) -> Swept {
        Swept {
            process: self.processes.get(position).copied().unwrap_or(0),
            operation: self.operations[position],
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Swept> {
        (0..self.operations.len()).map(|position| self.at(position))
    }
}

fn is_graph_launch(correlation_id: i64, work: &[Swept]) -> bool {
    let kernels = work.iter().filter(|swept| !swept.operation.is_copy());
    correlation_id != 0 && !correlation_id.is_null() && kernels.count() > 1
}

/// The gaps of one process, or of several that share a clock.
pub(crate) struct Sweep<'a> {
    pub processes: Vec<Selection<'a>>,
    layout: Layout,
}

impl<'a> Sweep<'a> {
    /// The processes must have been read with [`Layout::want`].
    pub fn new(processes: impl IntoIterator<Item = Selection<'a>>, layout: Layout) -> Self {
        Self { processes: processes.into_iter().collect(), layout }
    }

    #[inline]
    pub fn facts(&self, swept: Swept) -> &'a Facts {
        self.processes[swept.process as usize].facts
    }

    #[inline]
    pub fn name(&self, swept: Swept) -> Name {
        swept.operation.name(self.facts(swept))
    }

    /// Its time before any clipping to the window.
    #[inline]
    pub fn interval(&self, swept: Swept) -> Interval {
        swept.operation.interval(self.facts(swept))
    }

    /// In order of agent and id. There can be one for each launch, so each is made when it is due.
    pub fn lanes(&self) -> Box<dyn Iterator<Item = Lane<'a>> + Send + '_> {
        let Layout { by, kernels_only } = self.layout;
        let gpus = |selection: Selection<'a>| {
            selection.facts.gpu_work().iter().filter(move |gpu| selection.gpu(gpu.agent_id))
        };
        if let [selection] = self.processes[..]
            && matches!(by, Grouping::Gpu | Grouping::Device)
            && (!kernels_only || selection.facts.copies.is_empty())
        {
            let lane = |gpu: &'a GpuWork| Lane {
                agent_id: gpu.agent_id,
                id: i64::NULL,
                operations: Cow::Borrowed(&gpu.operations),
                processes: Vec::new(),
            };
            return Box::new(gpus(selection).map(lane));
        }
        let mut by_gpu: BTreeMap<u32, Vec<Swept>> = BTreeMap::new();
        for (&selection, process) in self.processes.iter().zip(0..) {
            for gpu in gpus(selection) {
                let work = gpu.operations.iter().map(|&operation| Swept { process, operation });
                by_gpu
                    .entry(gpu.agent_id)
                    .or_default()
                    .extend(work.filter(|swept| self.lane_id(*swept).is_some()));
            }
        }
        Box::new(by_gpu.into_iter().flat_map(|(agent_id, work)| self.lanes_of_gpu(agent_id, work)))
    }

    fn lane_id(&self, swept: Swept) -> Option<i64> {
        self.layout.lane_id(self.facts(swept), swept.operation)
    }

    fn lanes_of_gpu(&self, agent_id: u32, mut work: Vec<Swept>) -> impl Iterator<Item = Lane<'a>> {
        sort_nearly_sorted(&mut work, |swept| self.lane_id(*swept));
        let mut taken = 0;
        std::iter::from_fn(move || {
            loop {
                let own = work[taken..].chunk_by_mut(|a, b| self.lane_id(*a) == self.lane_id(*b)).next()?;
                taken += own.len();
                let id = self.lane_id(own[0])?;
                if self.layout.by != Grouping::Launch || is_graph_launch(id, own) {
                    return Some(self.lane(agent_id, id, own));
                }
            }
        })
    }

    /// Each process's part of `work` is in order already.
    fn lane(&self, agent_id: u32, id: i64, work: &mut [Swept]) -> Lane<'a> {
        let mut processes = Vec::new();
        if self.processes.len() > 1 {
            work.sort_by_key(|swept| self.interval(*swept));
            processes.extend(work.iter().map(|swept| swept.process));
        }
        Lane { agent_id, id, operations: work.iter().map(|swept| swept.operation).collect(), processes }
    }

    /// Reports a lane's gaps in order. `None` if the filter keeps none of its work.
    pub fn run(&self, lane: &Lane, mut on_gap: impl FnMut(&Gap)) -> Option<Totals> {
        let (mut walk, mut explainer) = (Walk::default(), Explainer::new(self));
        walk.advance(self, lane, 0..lane.operations.len(), |lull| on_gap(&explainer.explain(lull)));
        walk.totals()
    }
}
