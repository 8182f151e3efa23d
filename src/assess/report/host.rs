//! One process's lane for the host: its marker ranges, and the outermost calls of its threads.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::spans::{Entry, Span, Spans, Table, longest, named};
use super::timeline::{Detail, Lane, MOST_EXACT};
use crate::base::ordering::sort_nearly_sorted;
use crate::derive::filter::Selection;
use crate::derive::ranges::ranges;
use crate::trace::{Cell, Interval, Name, ProcessRecords};

const MOST_RANGE_TRACKS: usize = 4;
const MOST_THREADS: usize = 4;
const MOST_IN_A_WINDOW: usize = 600;

pub(super) struct Host<'a> {
    records: &'a ProcessRecords,
    spans: Spans<'a>,
    tracks: Vec<String>,
    /// Some threads or ranges have no track.
    lacks_tracks: bool,
}

/// Puts each span on the first of at most `most` tracks that is free, so that a nested span lies
/// under its parent. Drops those that find none, and returns how many tracks are in use.
fn stack(spans: &mut Vec<Entry>, selection: &Selection, first_track: usize, most: usize) -> usize {
    sort_nearly_sorted(spans, |span| {
        let time = span.time(selection);
        (time.start, Reverse(time.end))
    });
    let mut ends = vec![None; most];
    spans.retain_mut(|span| {
        let time = span.time(selection);
        let Some(free) = ends.iter().position(|end| *end <= Some(time.start)) else { return false };
        (ends[free], span.track) = (Some(time.end), (first_track + free) as u8);
        true
    });
    ends.iter().flatten().count()
}

impl<'a> Host<'a> {
    pub fn new(records: &'a ProcessRecords, selection: &Selection<'a>) -> Self {
        let calls = &records.calls;
        let entry = |table, row: usize, time| {
            selection.clip(time).map(|_| Entry { table, row: row as u32, track: 0 })
        };
        let mut spans = Vec::from_iter(
            ranges(&records.markers).filter_map(|(row, time)| entry(Table::Markers, row, time)),
        );
        let range_count = spans.len();
        let mut tracks = vec![String::from("ranges"); stack(&mut spans, selection, 0, MOST_RANGE_TRACKS)];
        let mut by_thread: FxHashMap<u32, Vec<Entry>> = FxHashMap::default();
        for (thread, rows) in calls.thread_id.runs_of(calls.len()) {
            // The program's own functions would hide every API call under `main`.
            let rows = rows.filter(|row| ![Name::HOST, Name::SAMPLED].contains(&calls.domain.at(*row)));
            let entries = rows.filter_map(|row| entry(Table::Calls, row, calls.interval(row)?));
            by_thread.entry(thread).or_default().extend(entries);
        }
        by_thread.retain(|_, calls| !calls.is_empty());
        let mut threads: Vec<_> = by_thread.into_iter().collect();
        threads.sort_by_key(|(thread, calls)| (Reverse(calls.len()), *thread));
        let lacks_tracks = spans.len() < range_count || threads.len() > MOST_THREADS;
        for (thread, mut calls) in threads.into_iter().take(MOST_THREADS) {
            stack(&mut calls, selection, tracks.len(), 1);
            tracks.push(thread.known().map_or("calls".to_owned(), |thread| format!("thread {thread}")));
            spans.append(&mut calls);
        }
        Self { records, spans: Spans::new(*selection, spans), tracks, lacks_tracks }
    }

    /// What the host did around a gap. What overlaps the gap itself comes first.
    pub fn around(&self, gap: Interval, window: Interval) -> Vec<Span> {
        let near = self.spans.around(gap.end, MOST_IN_A_WINDOW / 4, window);
        let picks = [gap, near].map(|time| longest(self.spans.during(time), MOST_IN_A_WINDOW * 2 / 3));
        named(picks.concat(), &self.records.names)
    }

    /// `None` if the host recorded nothing. `most_longest` is shared among the tracks.
    pub fn lane(self, most_longest: usize) -> Option<Lane> {
        let (all, names) = (&self.spans, &self.records.names);
        let span = all.hull()?;
        let longest_on =
            |track| named(longest(all.on_track(track), most_longest.div_ceil(self.tracks.len())), names);
        Some(Lane {
            longest: (0..self.tracks.len()).flat_map(longest_on).collect(),
            whole: (all.len() <= MOST_EXACT).then(|| Detail {
                covers: span,
                spans: named(all.all(), names),
                gaps: Vec::new(),
            }),
            lacks_tracks: self.lacks_tracks,
            ..Lane::new(&self.records.process, span, self.tracks, all.len())
        })
    }
}
