//! What a capture holds: its processes, and the GPUs that they used.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::units::Share;
use crate::derive::filter::Selection;
use crate::derive::intervals::{Coverage, Union};
use crate::derive::operations::Operation;
use crate::trace::{Cell, Interval, Process, ProcessRecords};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ProcessRow {
    pub process_id: u32,
    pub rank: u32,
    pub pass: Option<u32>,
    pub pid: Option<u32>,
    pub hostname: Option<String>,
    pub program: Option<String>,
    pub producer: String,
    pub format: String,
    pub schema_version: Option<String>,
    pub file: String,
    pub collected_counters: bool,
}

impl From<&Process> for ProcessRow {
    fn from(process: &Process) -> Self {
        let Process {
            process_id,
            rank,
            pass,
            pid,
            hostname,
            program,
            producer,
            format,
            schema_version,
            path,
            ..
        } = process.clone();
        Self {
            process_id,
            rank,
            pass,
            pid,
            hostname,
            program,
            producer,
            format,
            schema_version,
            file: path.display().to_string(),
            collected_counters: process.collected_counters,
        }
    }
}

/// One process on one GPU.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct GpuRow {
    pub process_id: u32,
    pub rank: u32,
    pub pass: Option<u32>,
    pub agent_id: Option<u32>,
    pub gpu: Option<u32>,
    pub architecture: Option<String>,
    pub product: Option<String>,
    /// With or without timestamps.
    pub dispatches: u64,
    pub copies: u64,
    /// Null if none of its work is on a timeline.
    pub span_ns: Option<i64>,
    pub busy_ns: Option<i64>,
    /// The part of the span in which the profiler was paused.
    pub excluded_ns: Option<i64>,
    /// Of the rest.
    pub busy_share: Option<f64>,
}

#[derive(Default)]
struct Counts {
    dispatches: u64,
    copies: u64,
}

struct Timeline {
    span_ns: i64,
    busy_ns: i64,
    excluded_ns: i64,
}

/// `intervals` are in order of start.
fn timeline(mut intervals: impl Iterator<Item = Interval>, pauses: &Union) -> Option<Timeline> {
    let first = intervals.next()?;
    let (mut busy, mut excluded_ns) = (Coverage { length: first.duration(), reach: first.end }, 0);
    for interval in intervals {
        if interval.start > busy.reach && !pauses.parts().is_empty() {
            excluded_ns += pauses.length_in(Interval { start: busy.reach, end: interval.start });
        }
        busy.add(interval);
    }
    Some(Timeline { span_ns: busy.reach - first.start, busy_ns: busy.length, excluded_ns })
}

pub(super) fn gpus(records: &ProcessRecords, selection: &Selection, with_copies: bool) -> Vec<GpuRow> {
    let mut gpus: BTreeMap<u32, Counts> = BTreeMap::new();
    for (agent_id, rows) in records.dispatches.agent_id.runs_of(records.dispatches.len()) {
        let kept = rows.filter(|row| selection.dispatch(*row)).count() as u64;
        if kept > 0 {
            gpus.entry(agent_id).or_default().dispatches += kept;
        }
    }
    let keeps_copy = |row| with_copies && selection.copy(row);
    for row in (0..records.copies.len()).filter(|row| keeps_copy(*row)) {
        for gpu in records.copy_gpus(row).filter(|gpu| selection.gpu(*gpu)) {
            gpus.entry(gpu).or_default().copies += 1;
        }
    }
    let is_kept = |operation: &&Operation| {
        if operation.is_copy() { keeps_copy(operation.row()) } else { selection.dispatch(operation.row()) }
    };
    let row = |(agent_id, work): (u32, Counts)| {
        let timeline =
            selection.facts.gpu_work().iter().find(|gpu| gpu.agent_id == agent_id).and_then(|gpu| {
                let kept = gpu.operations.iter().filter(is_kept);
                timeline(kept.map(|operation| operation.interval(records)), selection.facts.pauses())
            });
        let timeline = timeline.as_ref();
        let agent = records.agent(agent_id);
        GpuRow {
            process_id: records.process.process_id,
            rank: records.process.rank,
            pass: records.process.pass,
            agent_id: agent_id.known(),
            gpu: records.gpu_index(agent_id),
            architecture: agent.and_then(|agent| agent.name.clone()),
            product: agent.and_then(|agent| agent.product.clone()),
            dispatches: work.dispatches,
            copies: work.copies,
            span_ns: timeline.map(|time| time.span_ns),
            busy_ns: timeline.map(|time| time.busy_ns),
            excluded_ns: timeline.map(|time| time.excluded_ns),
            busy_share: timeline.map(|time| Share::of(time.busy_ns, time.span_ns - time.excluded_ns).0),
        }
    };
    gpus.into_iter().map(row).collect()
}
