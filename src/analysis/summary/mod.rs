//! What a capture holds, and the statistics of its kernels, calls, copies and markers.

mod groups;
mod markers;
mod memory;
mod merge;
mod overview;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use self::groups::{Group, Groups, LocalKey};
pub(crate) use self::{
    groups::Key,
    memory::Memory,
    merge::{Merger, Row, Summary},
    overview::{GpuRow, ProcessRow},
};
use super::filter::{Filter, Origins, Selection};
use crate::error::Result;
use crate::read::{Fold, Trace};
use crate::trace::{Allocations, Calls, Cell, Copies, Dispatches, Name, ProcessTrace, Want};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Section {
    Gpus,
    Kernels,
    Calls,
    Copies,
    Markers,
    Memory,
}

/// What splits the rows, besides their name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Split {
    Rank,
    Gpu,
    Shape,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    /// All of them if empty.
    pub sections: Vec<Section>,
    pub by: Vec<Split>,
    pub filter: Filter,
    pub approximate: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Partial {
    process: ProcessRow,
    gpus: Vec<GpuRow>,
    /// Kernels, calls, copies and markers.
    groups: [Vec<(Key, Group)>; 4],
    memory: Vec<Memory>,
    /// In a process with ranges: how many kernels have a known launch, and how many do not.
    launches: [u64; 2],
}

/// The groups that grow batch by batch.
#[derive(Default)]
pub(crate) struct State {
    kernels: Groups,
    calls: Groups,
}

impl Options {
    fn has(&self, section: Section) -> bool {
        self.sections.is_empty() || self.sections.contains(&section)
    }

    fn sections(&self) -> Vec<Section> {
        Section::value_variants().iter().copied().filter(|section| self.has(*section)).collect()
    }

    fn fold_rows(&self, state: &mut State, trace: &ProcessTrace, selection: &Selection) {
        let (dispatches, calls) = (&trace.dispatches, &trace.calls);
        let (by_gpu, by_shape) = (self.by.contains(&Split::Gpu), self.by.contains(&Split::Shape));
        let keeps_all = self.filter.keeps_everything();
        if self.has(Section::Kernels) && keeps_all && !by_gpu && !by_shape {
            // The common case, in a loop that does nothing else.
            for (row, interval) in dispatches.intervals() {
                state
                    .kernels
                    .get(dispatches.name.at(row).into(), self.approximate)
                    .durations
                    .add(interval.duration());
            }
        } else if self.has(Section::Kernels) {
            for (row, interval) in
                dispatches.intervals().filter(|(row, _)| keeps_all || selection.dispatch(*row))
            {
                let key = LocalKey {
                    name: dispatches.name.at(row),
                    agent_id: if by_gpu { dispatches.agent_id.at(row) } else { u32::NULL },
                    shape: if by_shape { dispatches.shape(row) } else { None },
                };
                state.kernels.get(key, self.approximate).durations.add(interval.duration());
            }
        }
        if self.has(Section::Calls) {
            for (row, interval) in calls.intervals() {
                let domain = calls.domain.at(row);
                if domain != Name::SAMPLED && selection.host_record(calls.thread_id.at(row), interval.start) {
                    let group = state.calls.get(calls.name.at(row).into(), self.approximate);
                    group.durations.add(interval.duration());
                    group.domain.get_or_insert_with(|| trace.names.shared(domain));
                }
            }
        }
    }

    fn copy_groups(&self, trace: &ProcessTrace, selection: &Selection) -> Groups {
        let (copies, mut groups) = (&trace.copies, Groups::default());
        for (row, interval) in
            copies.intervals().filter(|(row, _)| self.has(Section::Copies) && selection.copy(*row))
        {
            let agent_id = if self.by.contains(&Split::Gpu) { copies.agent_id.at(row) } else { u32::NULL };
            let Group { durations, sums, .. } =
                groups.get(LocalKey { agent_id, ..copies.name.at(row).into() }, self.approximate);
            durations.add(interval.duration());
            if let Some(bytes) = copies.bytes.get(row).filter(|bytes| *bytes >= 0) {
                sums.bytes = sums.bytes.saturating_add(bytes);
                sums.sized += 1;
                sums.sized_ns = sums.sized_ns.saturating_add(interval.duration());
            }
        }
        groups
    }

    /// One process's part. `state` holds any batches that were folded and dropped before.
    pub fn partial(&self, mut state: State, trace: &ProcessTrace) -> Partial {
        let selection = self.filter.select(trace);
        self.fold_rows(&mut state, trace, &selection);
        let mut marker_groups = Groups::default();
        let launches = if self.has(Section::Markers) {
            markers::summarize(trace, &selection, self.approximate, &mut marker_groups)
        } else {
            [0, 0]
        };
        let groups = [state.kernels, state.calls, self.copy_groups(trace, &selection), marker_groups];
        Partial {
            process: ProcessRow::from(&trace.process),
            gpus: if self.has(Section::Gpus) {
                overview::gpus(trace, &selection, self.filter.kernel.is_none())
            } else {
                Vec::new()
            },
            groups: groups.map(|groups| groups.named(trace, self.by.contains(&Split::Rank))),
            memory: if self.has(Section::Memory) { memory::summarize(trace, &selection) } else { Vec::new() },
            launches,
        }
    }
}

impl Fold for Options {
    type State = State;
    type Partial = Partial;

    fn want(&self) -> Want {
        let kernels = Dispatches::name
            | Dispatches::times()
            | Dispatches::agent_id.when(self.by.contains(&Split::Gpu))
            | Dispatches::shapes().when(self.by.contains(&Split::Shape));
        (Dispatches::times() | Dispatches::agent_id | Copies::ALL).when(self.has(Section::Gpus))
            | kernels.when(self.has(Section::Kernels))
            | (Calls::name | Calls::domain | Calls::times()).when(self.has(Section::Calls))
            | Copies::ALL.when(self.has(Section::Copies))
            | (Origins::want() | Dispatches::times()).when(self.has(Section::Markers))
            | Allocations::ALL.when(self.has(Section::Memory))
            | self.filter.want()
    }

    fn streams(&self) -> bool {
        self.filter.keeps_everything() && !self.has(Section::Gpus) && !self.has(Section::Markers)
    }

    fn batch(&self, state: &mut State, rows: &ProcessTrace) {
        self.fold_rows(state, rows, &self.filter.select(rows));
    }

    fn finish(&self, state: State, trace: ProcessTrace) -> Result<Partial> {
        Ok(self.partial(state, &trace))
    }
}

pub(crate) fn analyze(trace: &Trace, options: &Options) -> Result<(Summary, Vec<String>)> {
    let mut merger = Merger::default();
    let read = trace.fold(options, |partial| {
        merger.add(partial);
        Ok(())
    })?;
    let (summary, warnings) = merger.finish(options)?;
    Ok((summary, [read.sentences(), warnings].concat()))
}
