//! GPU idle time: where the gaps are, and whose fault they were.

mod causes;
mod host;
mod result;
mod rows;
mod sweep;
mod transitions;
mod walk;

use std::collections::BTreeMap;

use regex::Regex;
use serde::{Deserialize, Serialize};

use self::transitions::{Pairs, Transitions};
pub(crate) use self::{
    causes::{Causes, Gap},
    host::HostTime,
    result::{Gaps, GpuGaps, Idleness, LongGap, Transition},
    sweep::{Lane, Operation, Sweep},
};
use super::filter::Filter;
use super::launches::{Launches, is_runtime};
use crate::error::Result;
use crate::read::{Fold, Trace};
use crate::trace::{Calls, Copies, Dispatches, ProcessTrace, Want};

pub(crate) const COMMUNICATION_KERNELS: &str = "^(nccl|rccl|msccl)|intra_node_comm";

/// What makes one row.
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

#[derive(Clone, Debug)]
pub(crate) struct Options {
    pub by: Grouping,
    pub kernels_only: bool,
    pub communication: Regex,
    pub filter: Filter,
    pub approximate: bool,
    /// How many of each row's longest gaps, and how many transitions, to keep.
    pub top: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            by: Grouping::Gpu,
            kernels_only: false,
            communication: Regex::new(COMMUNICATION_KERNELS).expect("the pattern is a constant"),
            filter: Filter::default(),
            approximate: false,
            top: 10,
        }
    }
}

impl Options {
    /// Enough for a [`Sweep`] to find the gaps, with every cause `unknown`.
    pub fn want_without_causes(&self) -> Want {
        Dispatches::times()
            | Dispatches::name
            | Dispatches::agent_id
            | Dispatches::queue_id.when(self.by == Grouping::Queue)
            | Dispatches::stream_id.when(self.by == Grouping::Stream)
            | Dispatches::correlation_id.when(self.by == Grouping::Launch)
            | Copies::ALL.when(!self.kernels_only)
            | self.filter.want()
    }

    pub fn want(&self) -> Want {
        self.want_without_causes() | Dispatches::correlation_id | Launches::want() | Calls::name
    }
}

#[derive(Serialize, Deserialize)]
enum Work {
    Measured(Vec<GpuGaps>, Pairs),
    /// A shared GPU's gaps show only when its processes are laid over each other.
    Unmeasured(Box<ProcessTrace>),
    NoTimeline,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Partial {
    work: Work,
    has_api_trace: bool,
    collected_counters: bool,
}

impl Partial {
    /// For a caller that reads the process for other reasons too. Not for `--by device`.
    pub fn of(trace: &ProcessTrace, options: &Options) -> Self {
        if trace.process.replayed {
            return Self::new(trace, Work::NoTimeline);
        }
        let (rows, transitions) = rows::measure(std::slice::from_ref(trace), options);
        Self::new(trace, Work::Measured(rows, transitions))
    }

    pub fn rows(&self) -> &[GpuGaps] {
        if let Work::Measured(rows, _) = &self.work { rows } else { &[] }
    }

    fn new(trace: &ProcessTrace, work: Work) -> Self {
        let process = &trace.process;
        Self {
            work,
            has_api_trace: trace.calls.domain.stored().iter().any(|domain| is_runtime(*domain)),
            collected_counters: process.trace_switches.contains("ROCPROF_COUNTER_COLLECTION")
                || process
                    .path
                    .file_name()
                    .is_some_and(|name| name.to_string_lossy().contains("counter_collection")),
        }
    }
}

impl Fold for Options {
    type State = ();
    type Partial = Partial;

    fn want(&self) -> Want {
        Self::want(self)
    }

    fn finish(&self, (): (), trace: ProcessTrace) -> Result<Partial> {
        Ok(match self.by {
            Grouping::Device if !trace.process.replayed => {
                let facts = Partial::new(&trace, Work::NoTimeline);
                Partial { work: Work::Unmeasured(Box::new(trace)), ..facts }
            }
            _ => Partial::of(&trace, self),
        })
    }
}

/// Merges the processes' partial results.
#[derive(Default)]
pub(crate) struct Merger {
    rows: Vec<GpuGaps>,
    transitions: Transitions,
    /// By host and counter pass.
    unmeasured: BTreeMap<(String, Option<u32>), Vec<ProcessTrace>>,
    has_api_trace: bool,
    collected_counters: bool,
    has_replays: bool,
    processes: usize,
}

impl Merger {
    pub fn add(&mut self, partial: Partial) {
        self.processes += 1;
        self.has_api_trace |= partial.has_api_trace;
        self.collected_counters |= partial.collected_counters;
        match partial.work {
            Work::Measured(rows, transitions) => self.add_measured(rows, transitions),
            Work::NoTimeline => self.has_replays = true,
            Work::Unmeasured(trace) => {
                // rocprofv3 names the directory after the host.
                let directory = || {
                    trace.process.path.parent().map(|parent| parent.display().to_string()).unwrap_or_default()
                };
                let host = trace.process.hostname.clone().unwrap_or_else(directory);
                self.unmeasured.entry((host, trace.process.pass)).or_default().push(*trace);
            }
        }
    }

    fn add_measured(&mut self, mut rows: Vec<GpuGaps>, transitions: Pairs) {
        for name in rows
            .iter_mut()
            .flat_map(|row| &mut row.longest_gaps)
            .flat_map(|gap| [&mut gap.before, &mut gap.after])
        {
            *name = self.transitions.shared(name);
        }
        self.rows.extend(rows);
        self.transitions.add(&transitions);
    }

    /// The result, and warnings about it.
    pub fn finish(mut self, options: &Options) -> (Gaps, Vec<String>) {
        let mut warnings = Vec::new();
        if self.collected_counters {
            warnings.push(
                "counters were collected, which runs kernels one at a time and widens the gaps".to_owned(),
            );
        }
        if self.has_replays {
            warnings.push("rocprofiler-compute averages timestamps over several runs, so its files show no gaps; trace one run with rocprofv3 --kernel-trace".to_owned());
        }
        let hosts = std::mem::take(&mut self.unmeasured);
        if hosts.values().any(|traces| traces.len() > 1 && traces[0].process.hostname.is_none()) {
            warnings.push("the capture does not name its hosts, so the processes of one directory are taken to share one".to_owned());
        }
        for traces in hosts.into_values() {
            let (rows, transitions) = rows::measure(&traces, options);
            self.add_measured(rows, transitions);
        }
        let mut total = Idleness::default();
        self.rows.iter().for_each(|row| total.add(&row.idleness));
        self.rows.sort_by_key(|row| (row.pass, row.rank.or(row.ranks.first().copied())));
        let mut transitions = self.transitions.recurring();
        let transition_count = transitions.len();
        transitions.truncate(options.top);
        let gaps = Gaps {
            by: options.by,
            kernels_only: options.kernels_only,
            approximate: options.approximate,
            total,
            gpus: self.rows,
            transitions,
            transition_count,
            has_api_trace: self.has_api_trace,
            is_filtered: !options.filter.keeps_everything(),
            processes: self.processes,
        };
        (gaps, warnings)
    }
}

pub(crate) fn analyze(trace: &Trace, options: &Options) -> Result<(Gaps, Vec<String>)> {
    let mut merger = Merger::default();
    let read = trace.fold(options, |partial| {
        merger.add(partial);
        Ok(())
    })?;
    let (gaps, warnings) = merger.finish(options);
    Ok((gaps, [read.sentences(), warnings].concat()))
}
