//! Turns a sweep's gaps into the rows of the result.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::result::{Bucket, GpuGaps, Idleness, LongGap, Transition, TransitionTally};
use super::sweep::{Gap, Lane, Operation, Sweep, Totals};
use super::{Grouping, Options};
use crate::analysis::durations::Durations;
use crate::trace::{Cell, Interval, Name, ProcessTrace};
use crate::units::Share;

/// The histogram has a bucket under 1 µs, one for each power of ten, and one from 1 s up.
const BUCKETS: usize = 8;

/// What is kept of one lane's gaps.
struct Tally {
    idleness: Idleness,
    lengths: Durations,
    buckets: [(u64, i64); BUCKETS],
    /// The longest first, and of equals the earliest.
    longest: Vec<Gap>,
}

impl Tally {
    #[inline]
    fn add(&mut self, gap: &Gap, most_longest: usize) {
        let length = gap.interval.duration();
        self.idleness.causes_ns += gap.causes;
        self.idleness.host_ns += gap.host;
        self.lengths.add(length);
        let (gaps, idle_ns) =
            &mut self.buckets[(length.ilog10() as usize).saturating_sub(2).min(BUCKETS - 1)];
        (*gaps, *idle_ns) = (*gaps + 1, *idle_ns + length);
        if self.longest.len() < most_longest
            || self.longest.last().is_some_and(|shortest| length > shortest.interval.duration())
        {
            self.longest
                .insert(self.longest.partition_point(|known| known.interval.duration() >= length), *gap);
            self.longest.truncate(most_longest);
        }
    }

    fn idleness(&self, totals: &Totals) -> Idleness {
        let edge = |bucket: usize| if bucket == 0 { 0 } else { 10_i64.pow(bucket as u32 + 2) };
        let bucket = |(position, &(gaps, idle_ns)): (usize, &(u64, i64))| {
            (gaps > 0).then(|| Bucket {
                from_ns: edge(position),
                to_ns: (position + 1 < BUCKETS).then(|| edge(position + 1)),
                gaps,
                idle_ns,
            })
        };
        let communicates = totals.communication_kernels > 0;
        Idleness {
            span_ns: totals.span.duration(),
            busy_ns: totals.busy_ns,
            idle_ns: totals.idle_ns,
            excluded_ns: totals.span.duration() - totals.busy_ns - totals.idle_ns,
            idle_share: Share::of(totals.idle_ns, totals.busy_ns + totals.idle_ns).0,
            gap_count: self.lengths.count(),
            longest_gap_ns: self.longest.first().map_or(0, |gap| gap.interval.duration()),
            communication_kernels: totals.communication_kernels,
            communication_ns: communicates.then_some(totals.communication_ns),
            exposed_communication_ns: communicates.then_some(totals.exposed_communication_ns),
            histogram: self.buckets.iter().enumerate().filter_map(bucket).collect(),
            ..self.idleness
        }
    }
}

/// The process's own start and end if they were recorded, else those of its calls.
fn lifetime(trace: &ProcessTrace) -> Option<Interval> {
    let recorded =
        trace.process.start_ns.zip(trace.process.end_ns).and_then(|(start, end)| Interval::new(start, end));
    recorded.or_else(|| trace.calls.intervals().map(|(_, call)| call).reduce(Interval::hull))
}

fn row(
    sweep: &Sweep,
    lane: &Lane,
    totals: &Totals,
    mut tally: Tally,
    lifetime: Option<Interval>,
    by: Grouping,
) -> GpuGaps {
    let trace = sweep.trace(lane.operations[0]);
    let ranks: BTreeSet<u32> = lane
        .operations
        .iter()
        .filter(|_| by == Grouping::Device)
        .map(|operation| sweep.trace(*operation).process.rank)
        .collect();
    let owner = (ranks.len() <= 1).then_some(&trace.process);
    let id_if = |grouping| lane.id.known().filter(|_| by == grouping);
    let name = |operation| sweep.trace(operation).names.shared(sweep.name(operation));
    let long_gap = |gap: &Gap| LongGap {
        start_ns: gap.interval.start,
        end_ns: gap.interval.end,
        duration_ns: gap.interval.duration(),
        before: name(gap.before),
        after: name(gap.after),
        causes_ns: gap.causes,
        host_ns: gap.host,
    };
    GpuGaps {
        process_id: owner.map(|process| process.process_id),
        rank: owner.map(|process| process.rank),
        pass: trace.process.pass,
        ranks: ranks.into_iter().collect(),
        hostname: trace.process.hostname.clone(),
        agent_id: lane.agent_id.known(),
        gpu: trace.gpu_index(lane.agent_id),
        queue_id: id_if(Grouping::Queue),
        stream_id: id_if(Grouping::Stream),
        correlation_id: id_if(Grouping::Launch),
        dispatches: totals.dispatches,
        copies: totals.copies,
        start_ns: totals.span.start,
        end_ns: totals.span.end,
        idleness: tally.idleness(totals),
        p50_gap_ns: tally.lengths.quantile(0.5),
        p90_gap_ns: tally.lengths.quantile(0.9),
        p99_gap_ns: tally.lengths.quantile(0.99),
        before_span_ns: lifetime.map(|life| (totals.span.start - life.start).max(0)),
        after_span_ns: lifetime.map(|life| (life.end - totals.span.end).max(0)),
        longest_gaps: tally.longest.iter().map(long_gap).collect(),
    }
}

/// The process in the high half and the name in the low: one word hashes much faster than a pair.
#[inline]
fn packed_name(sweep: &Sweep, operation: Operation) -> u64 {
    (operation.process() as u64) << 32 | u64::from(sweep.name(operation).0)
}

/// The rows and transitions of one process, or of several that share a clock.
pub(super) fn measure(traces: &[ProcessTrace], options: &Options) -> (Vec<GpuGaps>, Vec<Transition>) {
    let sweep = Sweep::new(traces, options);
    let lifetime = traces.iter().filter_map(lifetime).reduce(Interval::hull);
    // There can be a hundred thousand launches, and each row carries its gaps' kernel names.
    let most_longest = if options.by == Grouping::Launch { 1 } else { options.top.max(1) };
    let mut transitions: FxHashMap<(u64, u64), TransitionTally> = FxHashMap::default();
    let mut rows = Vec::new();
    for lane in sweep.lanes() {
        let lengths = Durations::new(options.approximate);
        let mut tally = Tally {
            idleness: Idleness::default(),
            lengths,
            buckets: Default::default(),
            longest: Vec::new(),
        };
        let totals = sweep.run(&lane, |gap| {
            tally.add(gap, most_longest);
            let pair = (packed_name(&sweep, gap.before), packed_name(&sweep, gap.after));
            let (transition, length) = (transitions.entry(pair).or_default(), gap.interval.duration());
            let recurs = transition.gaps > 0;
            transition.add(TransitionTally {
                gaps: 1,
                idle_ns: length,
                longest_gap_ns: length,
                causes_ns: gap.causes,
                recurs,
            });
        });
        rows.extend(totals.map(|totals| row(&sweep, &lane, &totals, tally, lifetime, options.by)));
    }
    let named = transitions.into_iter().map(|(pair, tally)| {
        let [before, after] =
            [pair.0, pair.1].map(|packed| traces[(packed >> 32) as usize].names.shared(Name(packed as u32)));
        Transition { before, after, tally }
    });
    (rows, named.collect())
}
