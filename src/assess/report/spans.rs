//! The boxes of a timeline, and ways to pick few of them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::derive::filter::Selection;
use crate::trace::{Interval, Name, Names};

/// An operation, a call or a range, on one of its lane's tracks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Span<N = Arc<str>> {
    pub time: Interval,
    pub track: u8,
    pub name: N,
}

/// With names that outlive their process.
pub(super) fn named(spans: impl IntoIterator<Item = Span<Name>>, names: &Names) -> Vec<Span> {
    spans
        .into_iter()
        .map(|Span { time, track, name }| Span { time, track, name: names.shared(name) })
        .collect()
}

pub(super) fn longest(spans: impl Iterator<Item = Span<Name>>, most: usize) -> Vec<Span<Name>> {
    let mut kept = BinaryHeap::new();
    for span in spans {
        if kept.len() < most {
            kept.push(Reverse((span.time.duration(), span)));
        } else if let Some(mut shortest) = kept.peek_mut()
            && span.time.duration() > shortest.0.0
        {
            *shortest = Reverse((span.time.duration(), span));
        }
    }
    kept.into_iter().map(|Reverse((_, span))| span).collect()
}

/// The table of the record that a span shows.
#[derive(Clone, Copy)]
pub(super) enum Table {
    Dispatches,
    Copies,
    Calls,
    Markers,
}

/// A span by reference, in a third of the memory. A large capture has millions.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub table: Table,
    pub row: u32,
    pub track: u8,
}

impl Entry {
    /// For a record with usable times, of which some lie in the selection's window.
    #[inline]
    pub fn time(self, selection: &Selection) -> Interval {
        let (records, row) = (selection.facts, self.row as usize);
        let (starts, ends) = match self.table {
            Table::Dispatches => (&records.dispatches.start_ns, &records.dispatches.end_ns),
            Table::Copies => (&records.copies.start_ns, &records.copies.end_ns),
            Table::Calls => (&records.calls.start_ns, &records.calls.end_ns),
            Table::Markers => (&records.markers.start_ns, &records.markers.end_ns),
        };
        let whole = Interval { start: starts.at(row), end: ends.at(row) };
        selection.clip(whole).unwrap_or(whole)
    }

    #[inline]
    fn span(self, selection: &Selection) -> Span<Name> {
        let records = selection.facts;
        let names = match self.table {
            Table::Dispatches => &records.dispatches.name,
            Table::Copies => &records.copies.name,
            Table::Calls => &records.calls.name,
            Table::Markers => &records.markers.name,
        };
        Span { time: self.time(selection), track: self.track, name: names.at(self.row as usize) }
    }
}

const BLOCK: usize = 64;

/// In order of start.
pub(super) struct Spans<'a> {
    selection: Selection<'a>,
    entries: Vec<Entry>,
    /// The latest end in each block, so that a search skips the blocks that ended early.
    reach: Vec<i64>,
}

impl<'a> Spans<'a> {
    pub fn new(selection: Selection<'a>, mut entries: Vec<Entry>) -> Self {
        entries.sort_by_key(|entry| entry.time(&selection).start);
        let reach = |block: &[Entry]| block.iter().map(|entry| entry.time(&selection).end).max().unwrap_or(0);
        Self { reach: entries.chunks(BLOCK).map(reach).collect(), entries, selection }
    }

    fn spans(&self, entries: &[Entry]) -> impl Iterator<Item = Span<Name>> {
        entries.iter().map(|entry| entry.span(&self.selection))
    }

    fn start(&self, position: usize) -> Option<i64> {
        Some(self.entries.get(position)?.time(&self.selection).start)
    }

    /// How many start before a moment.
    fn before(&self, moment: i64) -> usize {
        self.entries.partition_point(|entry| entry.time(&self.selection).start < moment)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn hull(&self) -> Option<Interval> {
        Some(Interval { start: self.start(0)?, end: *self.reach.iter().max()? })
    }

    pub fn all(&self) -> impl Iterator<Item = Span<Name>> {
        self.spans(&self.entries)
    }

    pub fn on_track(&self, track: usize) -> impl Iterator<Item = Span<Name>> {
        let entries = self.entries.iter().filter(move |entry| usize::from(entry.track) == track);
        entries.map(|entry| entry.span(&self.selection))
    }

    /// Those that overlap or touch a time.
    pub fn during(&self, time: Interval) -> impl Iterator<Item = Span<Name>> {
        let started = &self.entries[..self.before(time.end.saturating_add(1))];
        let blocks = started.chunks(BLOCK).zip(&self.reach).filter(move |(_, reach)| **reach >= time.start);
        blocks.flat_map(|(block, _)| self.spans(block)).filter(move |span| span.time.end >= time.start)
    }

    /// The time in which the `count` spans before a moment, and the `count` from it on, start.
    pub fn around(&self, moment: i64, count: usize, within: Interval) -> Interval {
        let next = self.before(moment);
        Interval {
            start: next.checked_sub(count).and_then(|first| self.start(first)).unwrap_or(within.start),
            end: self.start(next + count).unwrap_or(within.end),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::derive::Facts;
    use crate::trace::{Call, Calls, Process, ProcessRecords};

    #[test]
    fn an_early_span_that_still_runs_is_found() {
        let span = |start, end| Span { time: Interval { start, end }, track: 0, name: Name::NONE };
        let mut records = ProcessRecords::new(Process::default(), Calls::ALL);
        for (start_ns, end_ns) in (0..1000).map(|n| (10 * n, 10 * n + 5)).chain([(1, 9000)]) {
            records.tables.calls.push(Call { start_ns, end_ns, ..Call::default() });
        }
        let facts = Facts::new(records, &Arc::default());
        let entries = (0..=1000).map(|row| Entry { table: Table::Calls, row, track: 0 });
        let spans = Spans::new(facts.selection(), entries.collect());
        let window = spans.around(5000, 2, Interval { start: 0, end: 9995 });
        assert_eq!(window, Interval { start: 4980, end: 5020 });
        let starts: Vec<i64> = spans.during(window).map(|span| span.time.start).collect();
        assert_eq!(starts, [1, 4980, 4990, 5000, 5010, 5020]);
        assert_eq!(longest(spans.during(window), 1), [span(1, 9000)]);
    }
}
