//! The lanes of all processes, on a common axis, with the surroundings of the longest gaps.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering};

use serde::{Deserialize, Serialize};

use super::gpu::Source;
use super::host::Host;
use super::slices::{NotBusy, Slices};
use super::spans::Span;
use crate::analysis::gaps::{self, Gaps, GpuGaps, LongGap};
use crate::analysis::ranks::matching::Clock;
use crate::analysis::ranks::{MatchCollectives, MatchedJob};
use crate::base::error::Result;
use crate::derive::Facts;
use crate::derive::gaps::Sweep;
use crate::run::{Analysis, Job};
use crate::trace::{Cell, Dispatches, Interval, Markers, Process, Want};

/// How many operations, and how many host spans, are kept one by one. About as many as a page holds.
pub(super) const MOST_EXACT: usize = 150_000;
const TOP_GAPS: usize = 20;
const MOST_LANES: usize = 512;
/// For all lanes together, and the bounds for one.
const SLICES: usize = 96_000;
const SLICES_A_LANE: (usize, usize) = (128, 48_000);
/// The longest host spans of all processes together.
const LONGEST_ON_HOSTS: usize = 8_000;

/// Everything that happened in a lane during some time.
#[derive(Serialize, Deserialize)]
pub(crate) struct Detail {
    pub covers: Interval,
    pub spans: Vec<Span>,
    pub gaps: Vec<(Interval, NotBusy)>,
}

/// One process on one GPU, or on the host.
#[derive(Serialize, Deserialize)]
pub(crate) struct Lane {
    pub process_id: u32,
    pub process_label: String,
    pub agent_id: Option<u32>,
    pub span: Interval,
    /// The timestamp that stands at 0 on the axis.
    pub origin: i64,
    /// The same on the process's own clock, if its times were moved onto a common timeline.
    pub own_origin: Option<i64>,
    pub tracks: Vec<String>,
    pub lacks_tracks: bool,
    /// How many spans it has in the capture.
    pub count: usize,
    pub whole: Option<Detail>,
    /// In place of the whole: slices for a GPU, and the longest spans for the host.
    pub slices: Option<Slices>,
    pub longest: Vec<Span>,
    pub rank: u32,
    pub(super) pass: Option<u32>,
    /// Whether the origin is a GPU operation.
    pub(super) counts_from_gpu: bool,
}

impl Lane {
    pub(super) fn new(process: &Process, span: Interval, tracks: Vec<String>, count: usize) -> Self {
        Self {
            process_id: process.process_id,
            process_label: process.label(),
            agent_id: None,
            span,
            origin: span.start,
            own_origin: None,
            tracks,
            lacks_tracks: false,
            count,
            whole: None,
            slices: None,
            longest: Vec::new(),
            rank: process.rank,
            pass: process.pass,
            counts_from_gpu: false,
        }
    }

    pub fn is_gpu(&self) -> bool {
        self.slices.is_some()
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct TopGap {
    pub process_id: u32,
    pub agent_id: Option<u32>,
    pub gap: LongGap,
    pub on_gpu: Detail,
    pub on_host: Vec<Span>,
}

impl TopGap {
    pub fn is_in(&self, lane: &Lane) -> bool {
        lane.is_gpu() && (lane.process_id, lane.agent_id) == (self.process_id, self.agent_id)
    }
}

pub(crate) struct Timeline {
    /// By pass and rank; a process's GPUs, then its host.
    pub lanes: Vec<Lane>,
    pub lanes_left_out: usize,
    /// The longest first.
    pub top_gaps: Vec<TopGap>,
    /// How many groups of processes start from a 0 of their own.
    pub clocks: usize,
    /// How far off hosts can be, if their collectives put several on one axis.
    pub alignment_error_ns: Option<i64>,
}

/// Processes that differ in this share no clock.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Axis {
    Host {
        name: String,
        pass: Option<u32>,
    },
    /// A timeline on which the collectives brought several hosts together.
    Aligned(usize),
}

/// The length that a later process's gap must exceed to be a top gap. It only saves the work of
/// gathering surroundings that the merge would drop, so the result does not depend on timing.
#[derive(Default)]
struct Threshold(AtomicI64);

#[derive(Serialize, Deserialize)]
pub(super) struct Partial {
    axis: Axis,
    lanes: Vec<Lane>,
    top_gaps: Vec<TopGap>,
}

impl Partial {
    /// `rows` are the process's gaps, and `processes` is how many share the page.
    fn of(
        records: &Facts,
        rows: &[GpuGaps],
        options: &gaps::Options,
        processes: usize,
        threshold: &Threshold,
    ) -> Self {
        let process = &records.process;
        let selection = records.selection();
        let sweep = Sweep::new([selection], options.layout);
        let source = Source { records, sweep: &sweep, selection: &selection };
        let slices = (SLICES / processes / rows.len().max(1)).clamp(SLICES_A_LANE.0, SLICES_A_LANE.1);
        let (mut lanes, mut top_gaps) = (Vec::new(), Vec::new());
        let row_of_agent: rustc_hash::FxHashMap<_, _> =
            rows.iter().rev().map(|row| (row.agent_id, row)).collect();
        for work in sweep.lanes() {
            let Some(&row) = row_of_agent.get(&work.agent_id.known()) else { continue };
            let shortest = threshold.0.load(Ordering::Relaxed);
            let top: Vec<&LongGap> =
                row.longest_gaps.iter().take(TOP_GAPS).filter(|gap| gap.duration_ns > shortest).collect();
            let (lane, surroundings) = source.lane(&work, row, &top, slices);
            lanes.push(lane);
            top_gaps.extend(top.into_iter().zip(surroundings).map(|(gap, on_gpu)| TopGap {
                process_id: process.process_id,
                agent_id: row.agent_id,
                on_host: Vec::new(),
                gap: gap.clone(),
                on_gpu,
            }));
            keep_longest(&mut top_gaps);
        }
        // Only now, so that its spans and a GPU's are not in memory together.
        let host = Host::new(records, &selection);
        for TopGap { gap, on_gpu, on_host, .. } in &mut top_gaps {
            *on_host = host.around(Interval { start: gap.start_ns, end: gap.end_ns }, on_gpu.covers);
        }
        lanes.extend(host.lane(LONGEST_ON_HOSTS / processes.min(MOST_LANES)));
        // A narrowed report counts from where `--start` does, and not from its own first operation.
        let work = records.dispatches.intervals().chain(records.copies.intervals());
        let first_work = work.map(|(_, time)| time.start).min();
        let first_call = || records.calls.intervals().map(|(_, time)| time.start).min();
        for lane in &mut lanes {
            lane.counts_from_gpu = first_work.is_some();
            lane.origin = first_work.unwrap_or_else(|| first_call().unwrap_or(i64::MAX).min(lane.span.start));
        }
        Self { axis: Axis::Host { name: process.host(), pass: process.pass }, lanes, top_gaps }
    }
}

fn keep_longest(gaps: &mut Vec<TopGap>) {
    gaps.sort_by_key(|top| Reverse(top.gap.duration_ns));
    gaps.truncate(TOP_GAPS);
}

#[derive(Default)]
pub(super) struct Merger {
    /// The lanes of each process.
    processes: Vec<(Axis, Vec<Lane>)>,
    top_gaps: Vec<TopGap>,
    /// The spans of the whole lanes so far, for hosts and for GPUs.
    exact: [usize; 2],
}

/// Gives processes that ran at the same time one origin: their first GPU operation. Returns how
/// many origins there are.
fn align(processes: &mut [Vec<Lane>]) -> usize {
    let life = |lanes: &[Lane]| lanes.iter().map(|lane| lane.span).reduce(Interval::hull);
    processes.sort_by_key(|lanes| life(lanes));
    let mut reach = i64::MIN;
    let overlap = |earlier: &Vec<Lane>, later: &Vec<Lane>| {
        reach = reach.max(life(earlier).map_or(i64::MIN, |life| life.end));
        life(later).is_some_and(|life| life.start <= reach)
    };
    let mut origins = 0;
    for together in processes.chunk_by_mut(overlap) {
        let first = together.iter().flatten().map(|lane| (!lane.counts_from_gpu, lane.origin)).min();
        for lane in together.iter_mut().flatten() {
            lane.origin = first.map_or(0, |(_, start)| start);
        }
        origins += 1;
    }
    origins
}

impl Merger {
    fn add(&mut self, Partial { axis, mut lanes, top_gaps }: Partial, threshold: &Threshold) {
        for lane in lanes.iter_mut().filter(|lane| lane.whole.is_some()) {
            let exact = &mut self.exact[usize::from(lane.is_gpu())];
            if *exact + lane.count <= MOST_EXACT {
                *exact += lane.count;
            } else {
                lane.whole = None;
            }
        }
        if !lanes.is_empty() {
            self.processes.push((axis, lanes));
        }
        self.top_gaps.extend(top_gaps);
        keep_longest(&mut self.top_gaps);
        if let Some(last) = self.top_gaps.get(TOP_GAPS - 1) {
            threshold.0.store(last.gap.duration_ns, Ordering::Relaxed);
        }
    }

    /// `aligned` has the clocks of the processes that are to be moved onto a common timeline.
    fn finish(mut self, aligned: &BTreeMap<u32, Clock>) -> Timeline {
        let mut by_axis: BTreeMap<Axis, Vec<Vec<Lane>>> = BTreeMap::new();
        for (mut axis, mut lanes) in self.processes {
            for lane in &mut lanes {
                if let Some(clock) = aligned.get(&lane.process_id) {
                    axis = Axis::Aligned(clock.timeline);
                    lane.move_onto(clock);
                }
            }
            by_axis.entry(axis).or_default().push(lanes);
        }
        for top in &mut self.top_gaps {
            if let Some(clock) = aligned.get(&top.process_id) {
                top.move_onto(clock);
            }
        }
        let clocks = by_axis.values_mut().map(|processes| align(processes)).sum();
        let mut lanes: Vec<Lane> = by_axis.into_values().flatten().flatten().collect();
        for lane in &mut lanes {
            lane.own_origin = aligned.get(&lane.process_id).map(|clock| clock.own(lane.origin));
        }
        lanes.sort_by_key(|lane| (lane.pass, lane.rank, lane.process_id));
        let (all, mut seen) = (lanes.len(), [0, 0]);
        lanes.retain(|lane| {
            let seen = &mut seen[usize::from(lane.is_gpu())];
            *seen += 1;
            let explains =
                |top: &TopGap| top.is_in(lane) || !lane.is_gpu() && top.process_id == lane.process_id;
            *seen <= MOST_LANES || self.top_gaps.iter().any(explains)
        });
        let alignment_error_ns = aligned.values().filter_map(|clock| clock.error_ns).max();
        Timeline {
            lanes_left_out: all - lanes.len(),
            lanes,
            top_gaps: self.top_gaps,
            clocks,
            alignment_error_ns,
        }
    }
}

/// The gaps, and a timeline that is drawn around them.
pub(super) struct Drawing {
    gaps: gaps::Options,
    threshold: Threshold,
}

impl Drawing {
    pub fn of(gaps: gaps::Options) -> Self {
        Self { gaps, threshold: Threshold::default() }
    }
}

impl Analysis for Drawing {
    type Batches = ();
    type Partial = (gaps::Partial, Partial, <Option<MatchCollectives> as Analysis>::Partial);
    type Merged = (gaps::Merged, Merger, <MatchCollectives as Analysis>::Merged);
    type Output = (Gaps, Timeline);

    fn want(&self, job: &Job) -> Want {
        self.gaps.want(job)
            | MatchCollectives::for_clocks(job).want(job)
            | Dispatches::queue_id
            | Markers::ALL
    }

    fn partial(&self, (): (), facts: &Facts, job: &Job) -> Result<Self::Partial> {
        let (gaps, processes) = (self.gaps.partial((), facts, job)?, job.capture.extent().processes.max(1));
        let lanes = Partial::of(facts, gaps.rows(), &self.gaps, processes, &self.threshold);
        Ok((gaps, lanes, MatchCollectives::for_clocks(job).partial((), facts, job)?))
    }

    fn merge(&self, (all_gaps, all_lanes, lists): &mut Self::Merged, (gaps, lanes, list): Self::Partial) {
        self.gaps.merge(all_gaps, gaps);
        all_lanes.add(lanes, &self.threshold);
        lists.extend(list);
    }

    fn finish(
        &self,
        (gaps, lanes, lists): Self::Merged,
        job: &Job,
        warnings: &mut Vec<String>,
    ) -> Result<Self::Output> {
        let aligned = MatchedJob::of(lists).aligned_clocks();
        Ok((self.gaps.finish(gaps, job, warnings)?, lanes.finish(&aligned)))
    }
}
