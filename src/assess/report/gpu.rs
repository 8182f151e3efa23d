//! One GPU's lane: its operations by queue, its gaps, and the surroundings of its longest gaps.

use std::collections::BTreeMap;

use super::slices::{Slices, excluded, idle};
use super::spans::{Entry, Spans, Table, longest, named};
use super::timeline::{Detail, Lane, MOST_EXACT};
use crate::analysis::gaps::{GpuGaps, LongGap};
use crate::derive::filter::Selection;
use crate::derive::gaps::{self, Sweep};
use crate::derive::intervals::Union;
use crate::derive::operations::Operation;
use crate::trace::{Cell, Interval, ProcessRecords};

const MOST_QUEUES: usize = 6;
/// How many operations are kept on each side of a top gap.
const NEIGHBOURS: usize = 400;
const MOST_IN_A_WINDOW: usize = 3 * NEIGHBOURS;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Track {
    Queue(i64),
    OtherQueues,
    Copies,
}

impl Track {
    fn label(self) -> String {
        match self {
            Self::Queue(id) if id.is_null() => "kernels".to_owned(),
            Self::Queue(id) => format!("queue {id}"),
            Self::OtherQueues => "other queues".to_owned(),
            Self::Copies => "copies".to_owned(),
        }
    }
}

pub(super) struct Source<'a> {
    pub records: &'a ProcessRecords,
    pub sweep: &'a Sweep<'a>,
    pub selection: &'a Selection<'a>,
}

impl Source<'_> {
    /// The first queues to be used get a track each.
    fn operations(&self, work: &[Operation], within: Interval) -> (Spans<'_>, Vec<String>) {
        let (mut tracks, mut spans) = (Vec::new(), Vec::with_capacity(work.len()));
        let mut queues = 0;
        for &operation in work {
            let Some(time) = self.selection.clip(operation.interval(self.records)) else { continue };
            if time.end < within.start || time.start > within.end {
                continue;
            }
            let queue = || Track::Queue(self.records.dispatches.queue_id.at(operation.row()));
            let track = if operation.is_copy() {
                Track::Copies
            } else if queues < MOST_QUEUES || tracks.contains(&queue()) {
                queue()
            } else {
                Track::OtherQueues
            };
            let position = tracks.iter().position(|known| *known == track).unwrap_or_else(|| {
                queues += usize::from(track != Track::Copies);
                tracks.push(track);
                tracks.len() - 1
            });
            let table = if operation.is_copy() { Table::Copies } else { Table::Dispatches };
            spans.push(Entry { table, row: operation.row() as u32, track: position as u8 });
        }
        let sorted: BTreeMap<Track, usize> = tracks.into_iter().zip(0..).collect();
        let mut places = vec![0; sorted.len()];
        for (position, place) in sorted.values().zip(0..) {
            places[*position] = place;
        }
        for span in &mut spans {
            span.track = places[usize::from(span.track)];
        }
        (Spans::new(*self.selection, spans), sorted.into_keys().map(Track::label).collect())
    }

    /// The lane, and the surroundings of each of the `top` gaps.
    pub fn lane(
        &self,
        work: &gaps::Lane,
        row: &GpuGaps,
        top: &[&LongGap],
        slices: usize,
    ) -> (Lane, Vec<Detail>) {
        let span = Interval { start: row.start_ns, end: row.end_ns };
        let (operations, tracks) = self.operations(&work.operations, span);
        let count = operations.len();
        let fits = count <= MOST_EXACT;
        let windows: Vec<Interval> =
            top.iter().map(|gap| operations.around(gap.end_ns, NEIGHBOURS, span)).collect();
        let wanted: Union = windows.iter().copied().collect();
        let mut slices = Slices::new(span, slices.min(4 * count));
        slices.add_operations(operations.all(), &self.records.names);
        let mut gaps = Vec::new();
        let mut add_gap = |time: Interval, parts| {
            slices.add_gap(time.start, parts);
            if fits || wanted.contains(time.start) {
                gaps.push((time, parts));
            }
        };
        let (has_excluded, mut counted) = (row.idleness.excluded_ns > 0, Vec::new());
        self.sweep.run(work, |gap| {
            add_gap(gap.interval, idle(gap.causes));
            counted.extend(has_excluded.then_some(gap.interval));
        });
        if has_excluded {
            // What is neither work nor a gap was paused, or lies between steps that the filter left out.
            let known: Union = operations.all().map(|operation| operation.time).chain(counted).collect();
            for time in known.holes_in(span) {
                add_gap(time, excluded(time));
            }
            gaps.sort_by_key(|(time, _)| *time);
        }
        let surroundings = |(mut covers, gap): (Interval, &&LongGap)| {
            let kept = longest(operations.during(covers), MOST_IN_A_WINDOW);
            if kept.len() == MOST_IN_A_WINDOW {
                covers = Interval { start: gap.start_ns, end: gap.end_ns };
            }
            let from = |time| gaps.partition_point(|(gap, _)| gap.start < time);
            let gaps = gaps[from(covers.start)..from(covers.end)].to_vec();
            Detail { covers, spans: named(kept, &self.records.names), gaps }
        };
        let details = windows.into_iter().zip(top).map(surroundings).collect();
        let lane = Lane {
            agent_id: row.agent_id,
            slices: Some(slices),
            whole: fits.then(|| Detail {
                covers: span,
                spans: named(operations.all(), &self.records.names),
                gaps,
            }),
            ..Lane::new(&self.records.process, span, tracks, count)
        };
        (lane, details)
    }
}
