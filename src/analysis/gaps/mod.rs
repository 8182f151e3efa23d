//! GPU idle time: where the gaps are, and whose fault they were.

mod kept;
mod python;
mod result;
mod rows;
mod transitions;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::kept::KeptRows;
pub(crate) use self::python::FrameTime;
use self::result::Rows;
pub(crate) use self::result::{Gaps, GpuGaps, Idleness, LongGap, Transition};
use self::transitions::{Pairs, Transitions};
use crate::base::error::Result;
use crate::base::packed::Packed;
use crate::derive::Facts;
use crate::derive::gaps::{Grouping, Layout};
use crate::run::{Analysis, Job};
use crate::trace::{ProcessRecords, Profiler, PythonFrames, Want};

#[derive(Clone, Debug)]
pub(crate) struct Options {
    pub layout: Layout,
    pub approximate: bool,
    /// How many of each row's longest gaps, and how many transitions, to keep.
    pub top: usize,
    /// If not, the rows are enough for tables of the `top` ones.
    pub keeps_all_rows: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { layout: Layout::default(), approximate: false, top: 10, keeps_all_rows: true }
    }
}

#[derive(Serialize, Deserialize)]
enum Work {
    Measured(Box<KeptRows>, Pairs),
    /// A shared GPU's gaps show only when its processes are laid over each other.
    Unmeasured(Arc<ProcessRecords>),
    NoTimeline,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Partial {
    work: Work,
    has_api_trace: bool,
}

impl Partial {
    pub fn rows(&self) -> &[GpuGaps] {
        if let Work::Measured(kept, _) = &self.work { &kept.rows } else { &[] }
    }
}

/// Rows are in order of pass and rank.
type Place = (Option<u32>, Option<u32>);

fn place(row: &GpuGaps) -> Place {
    (row.pass, row.rank.or(row.ranks.first().copied()))
}

#[derive(Default)]
pub(crate) struct Merged {
    kept: KeptRows,
    /// Apart from the rest of `kept`, since packed rows cannot be sorted.
    launches: BTreeMap<Place, Packed<GpuGaps>>,
    transitions: Transitions,
    /// By host and counter pass.
    unmeasured: BTreeMap<(String, Option<u32>), Vec<Arc<ProcessRecords>>>,
    has_api_trace: bool,
    has_replays: bool,
    processes: usize,
}

impl Merged {
    fn add_measured(&mut self, mut kept: KeptRows, transitions: &Pairs) {
        for gap in kept.rows.iter_mut().flat_map(|row| &mut row.longest_gaps) {
            gap.before = self.transitions.shared(&gap.before);
            gap.after = self.transitions.shared(&gap.after);
        }
        if let Some(row) = kept.rows.first() {
            self.launches.entry(place(row)).or_default().append(std::mem::take(&mut kept.launches));
        }
        self.kept.append(kept);
        self.transitions.add(transitions);
    }

    fn warn(&self, warnings: &mut Vec<String>) {
        if self.has_replays {
            warnings.push("rocprofiler-compute averages timestamps over several runs, so its files show no gaps; trace one run with rocprofv3 --kernel-trace".to_owned());
        }
        if self
            .unmeasured
            .values()
            .any(|processes| processes.len() > 1 && processes[0].process.hostname.is_none())
        {
            warnings.push("the capture does not name its hosts, so the processes of one directory are taken to share one".to_owned());
        }
    }
}

impl Analysis for Options {
    type Batches = ();
    type Partial = Partial;
    type Merged = Merged;
    type Output = Gaps;

    fn want(&self, job: &Job) -> Want {
        self.layout.want() | job.if_there(PythonFrames::ALL).when(job.profiler() == Profiler::Pytorch)
    }

    fn partial(&self, (): (), facts: &Facts, _: &Job) -> Result<Partial> {
        let work = if facts.process.replayed {
            Work::NoTimeline
        } else if self.layout.by == Grouping::Device {
            Work::Unmeasured(facts.records.clone())
        } else {
            let (kept, transitions) = rows::measure(std::slice::from_ref(facts), self);
            Work::Measured(Box::new(kept), transitions)
        };
        Ok(Partial { work, has_api_trace: facts.has_api_trace() })
    }

    fn merge(&self, merged: &mut Merged, partial: Partial) {
        merged.processes += 1;
        merged.has_api_trace |= partial.has_api_trace;
        match partial.work {
            Work::Measured(kept, transitions) => merged.add_measured(*kept, &transitions),
            Work::NoTimeline => merged.has_replays = true,
            Work::Unmeasured(records) => {
                merged
                    .unmeasured
                    .entry((records.process.host(), records.process.pass))
                    .or_default()
                    .push(records);
            }
        }
    }

    fn finish(&self, mut merged: Merged, job: &Job, warnings: &mut Vec<String>) -> Result<Gaps> {
        merged.warn(warnings);
        for processes in std::mem::take(&mut merged.unmeasured).into_values() {
            let processes: Vec<Facts> =
                processes.into_iter().map(|records| Facts::new(records, &job.settings)).collect();
            let (kept, transitions) = rows::measure(&processes, self);
            merged.add_measured(kept, &transitions);
        }
        let KeptRows { mut rows, total, row_count, neighbours, mut python_frames, mut launches } =
            merged.kept;
        rows.sort_by_key(place);
        merged.launches.into_values().for_each(|later| launches.append(later));
        let mut transitions = merged.transitions.recurring();
        let transition_count = transitions.len();
        transitions.truncate(self.top);
        let python_frame_count = python_frames.len();
        python_frames.truncate(self.top);
        Ok(Gaps {
            by: self.layout.by,
            kernels_only: self.layout.kernels_only,
            approximate: self.approximate,
            total,
            gpus: Rows { unpacked: rows, launches },
            row_count,
            neighbours,
            transitions,
            transition_count,
            python_frames,
            python_frame_count,
            profiler: job.profiler(),
            has_api_trace: merged.has_api_trace,
            startup_wait_ns: None,
            shared_queues: Vec::new(),
            is_filtered: !job.settings.filter.keeps_everything(),
            processes: merged.processes,
        })
    }
}
