//! Turns a sweep's gaps into the rows of the result.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Mutex;

use super::Options;
use super::kept::KeptRows;
use super::python::{self, PlaceTimes};
use super::result::{Bucket, GpuGaps, Idleness, LongGap};
use super::transitions::{Counts, Pairs};
use crate::base::durations::Durations;
use crate::base::parallel::{self, lock};
use crate::base::units::Share;
use crate::derive::Facts;
use crate::derive::gaps::{Explainer, Gap, Grouping, Lane, Lull, Sweep, Totals, Walk};
use crate::trace::{Cell, Interval};

/// The gaps of this many operations are explained at a time, while they are still in the CPU's cache.
const BATCH: usize = 8 << 10;
const GAPS_AT_ONCE: usize = 128;
/// The histogram has a bucket under 1 µs, one for each power of ten, and one from 1 s up.
const BUCKETS: usize = 8;

/// What is kept of one lane's gaps.
struct Tally {
    idleness: Idleness,
    lengths: Durations,
    buckets: [(u64, i64); BUCKETS],
    /// Candidates, until [`Self::cut_longest`]. No gap up to `too_short` can be one.
    longest: Vec<Gap>,
    too_short: i64,
    most_longest: usize,
    python: PlaceTimes,
}

impl Tally {
    fn new(options: &Options) -> Self {
        Self {
            idleness: Idleness::default(),
            lengths: Durations::new(options.approximate),
            buckets: Default::default(),
            longest: Vec::new(),
            too_short: 0,
            python: PlaceTimes::default(),
            // There can be a hundred thousand launches, and each row carries its gaps' kernel names.
            most_longest: if options.layout.by == Grouping::Launch { 1 } else { options.top.max(1) },
        }
    }

    #[inline]
    fn add(&mut self, gap: &Gap) {
        let length = gap.interval.duration();
        self.idleness.causes_ns += gap.causes;
        self.idleness.host_ns += gap.host;
        self.lengths.add(length);
        let (gaps, idle_ns) =
            &mut self.buckets[(length.ilog10() as usize).saturating_sub(2).min(BUCKETS - 1)];
        (*gaps, *idle_ns) = (*gaps + 1, *idle_ns + length);
        self.keep_if_long(gap);
    }

    #[inline]
    fn keep_if_long(&mut self, gap: &Gap) {
        if gap.interval.duration() > self.too_short {
            self.longest.push(*gap);
            if self.longest.len() / 2 >= self.most_longest {
                self.cut_longest();
            }
        }
    }

    /// Leaves the longest first, and of equals the earliest.
    fn cut_longest(&mut self) {
        self.longest.sort_by_key(|gap| Reverse(gap.interval.duration()));
        self.longest.truncate(self.most_longest);
        self.too_short = self.longest.get(self.most_longest - 1).map_or(0, |gap| gap.interval.duration());
    }

    fn append(&mut self, later: Self) {
        self.idleness.causes_ns += later.idleness.causes_ns;
        self.idleness.host_ns += later.idleness.host_ns;
        self.lengths.merge(later.lengths);
        self.python.append(later.python);
        for (own, (gaps, idle_ns)) in self.buckets.iter_mut().zip(later.buckets) {
            *own = (own.0 + gaps, own.1 + idle_ns);
        }
        for gap in &later.longest {
            self.keep_if_long(gap);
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
            paused_ns: totals.paused_ns,
            touching_operations: totals.touching,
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
fn lifetime(records: &Facts) -> Option<Interval> {
    let recorded = records
        .process
        .start_ns
        .zip(records.process.end_ns)
        .and_then(|(start, end)| Interval::new(start, end));
    recorded.or_else(|| records.calls.intervals().map(|(_, call)| call).reduce(Interval::hull))
}

fn row(
    sweep: &Sweep,
    lane: &Lane,
    totals: &Totals,
    mut tally: Tally,
    lifetime: Option<Interval>,
    by: Grouping,
) -> GpuGaps {
    let records = sweep.facts(lane.at(0));
    let mut ranks = BTreeSet::new();
    if by == Grouping::Device {
        ranks.extend(lane.iter().map(|swept| sweep.facts(swept).process.rank));
    }
    let owner = (ranks.len() <= 1).then_some(&records.process);
    let id_if = |grouping| lane.id.known().filter(|_| by == grouping);
    let name = |swept| sweep.facts(swept).names.shared(sweep.name(swept));
    let long_gap = |gap: &Gap| LongGap {
        start_ns: gap.interval.start,
        end_ns: gap.interval.end,
        duration_ns: gap.interval.duration(),
        before: name(gap.before),
        after: name(gap.after),
        causes_ns: gap.causes,
        host_ns: gap.host,
        python_frame: python::main_frame(sweep, gap),
    };
    GpuGaps {
        process_id: owner.map(|process| process.process_id),
        rank: owner.map(|process| process.rank),
        pass: records.process.pass,
        ranks: ranks.into_iter().collect(),
        hostname: records.process.hostname.clone(),
        agent_id: lane.agent_id.known(),
        gpu: records.gpu_index(lane.agent_id),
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

/// Finding a lane's gaps takes one thread. Explaining them, which costs more, takes all, each with
/// one of the `counts`.
fn tally(
    sweep: &Sweep,
    lane: &Lane,
    options: &Options,
    counts: &Mutex<Vec<Counts>>,
) -> Option<(Totals, Tally)> {
    let (mut walk, mut whole, count) = (Walk::default(), Tally::new(options), lane.operations.len());
    let batches = (0..count).step_by(BATCH).map(|first| {
        let positions = first..count.min(first + BATCH);
        let mut lulls = Vec::with_capacity(positions.len());
        walk.advance(sweep, lane, positions, |lull| lulls.push(lull));
        lulls
    });
    let explain = |lulls: Vec<Lull>| {
        let (mut explainer, mut part) = (Explainer::new(sweep), Tally::new(options));
        let mut own_counts = lock(counts).pop().unwrap_or_default();
        for lulls in lulls.chunks(GAPS_AT_ONCE) {
            let gaps = Vec::from_iter(lulls.iter().map(|lull| explainer.explain(*lull)));
            for gap in &gaps {
                part.add(gap);
                part.python.add(sweep, gap);
            }
            own_counts.add(sweep, &gaps);
        }
        lock(counts).push(own_counts);
        part
    };
    parallel::each(batches, explain, |part| whole.append(part));
    whole.cut_longest();
    Some((walk.totals()?, whole))
}

/// Short lanes together, so that each batch is worth handing to a thread.
fn in_batches<'a>(mut lanes: impl Iterator<Item = Lane<'a>>) -> impl Iterator<Item = Vec<Lane<'a>>> {
    const OPERATIONS: usize = 1 << 10;
    std::iter::from_fn(move || {
        let (mut batch, mut operations) = (Vec::new(), 0);
        while operations < OPERATIONS
            && let Some(lane) = lanes.next()
        {
            operations += lane.operations.len();
            batch.push(lane);
        }
        (!batch.is_empty()).then_some(batch)
    })
}

/// The rows and transitions of one process, or of several that share a clock.
pub(super) fn measure(processes: &[Facts], options: &Options) -> (KeptRows, Pairs) {
    let sweep = Sweep::new(processes.iter().map(Facts::selection), options.layout);
    let gpu_side = || (sweep.lanes(), processes.iter().filter_map(lifetime).reduce(Interval::hull));
    // Built now, beside the lanes, instead of at the first gap.
    let host_side = || Vec::from_iter(processes.iter().map(Facts::host_activity));
    let ((lanes, lifetime), _) = parallel::join(gpu_side, host_side);
    let (counts, mut kept) = (Mutex::default(), KeptRows::default());
    let measure_batch = |lanes: Vec<Lane>| {
        let (mut rows, mut python) = (Vec::with_capacity(lanes.len()), PlaceTimes::default());
        for lane in lanes {
            if let Some((totals, mut tally)) = tally(&sweep, &lane, options, &counts) {
                python.append(std::mem::take(&mut tally.python));
                rows.push(row(&sweep, &lane, &totals, tally, lifetime, options.layout.by));
            }
        }
        KeptRows::new(rows, python.named(&sweep), options)
    };
    parallel::each(in_batches(lanes), measure_batch, |later| {
        kept.append(later);
        kept.thin_out(options);
    });
    let counts = lock(&counts).drain(..).reduce(Counts::merged).unwrap_or_default();
    (kept, counts.named(processes))
}
