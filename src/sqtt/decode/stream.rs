//! One wave's words become scopes, points and address blocks.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::markers::{Label, Marker, Markers};
use super::problems::{Problem, Problems};
use crate::sqtt::address::{Block, Shape};
use crate::sqtt::funcmap::Kind;

const EXIT: u32 = 1;
const ENTER: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Word {
    pub(super) time: i64,
    pub(super) value: u32,
    /// Written by `s_ttracedata_imm`, so it has no room for a clock sample.
    pub(super) immediate: bool,
}

/// A marker word with its payload.
pub(super) struct Header<'a> {
    pub(super) time: i64,
    /// Present when the word is, or before unpacking was, a packed one.
    pub(super) clock_sample: Option<u32>,
    id: u32,
    flags: u32,
    marker: Option<&'a Marker>,
    /// `None` when the payload is cut short or of unknown length.
    payload: Option<&'a [Word]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Event {
    pub(crate) time: i64,
    /// How many scopes are open around it.
    pub(crate) depth: usize,
    pub(crate) id: u32,
    pub(crate) label: Arc<Label>,
    pub(crate) what: What,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum What {
    /// `end` is `None` when the wave never left the scope.
    Scope {
        end: Option<i64>,
        child_cycles: u64,
    },
    Point {
        payload: Vec<u32>,
    },
    Addresses(Box<Block>),
    /// A point whose payload is incomplete.
    Truncated,
}

/// Separates markers from the raw words that follow them.
pub(super) fn headers<'a>(
    mut words: &'a [Word],
    markers: &'a Markers,
    problems: &mut Problems,
) -> Vec<Header<'a>> {
    let mut headers = Vec::new();
    while let Some(word) = words.split_off_first() {
        let flags = word.value & (EXIT | ENTER);
        let (id, clock_sample) = unpack(*word, markers);
        if id == 0 && flags != EXIT {
            continue;
        }
        let marker = markers.by_id.get(&id).filter(|marker| fits(marker, flags));
        let payload = match marker.map_or(Some(0), |marker| marker.payload) {
            Some(count) => words.split_off(..count as usize).ok_or((Problem::TruncatedPayload, 1)),
            None if words.is_empty() => Err((Problem::TruncatedPayload, 1)),
            None => Err((Problem::UndecodedRecord, words.len())),
        };
        if let Err((problem, count)) = payload {
            problems.add(problem, count as u64);
            words = &[];
        }
        headers.push(Header { time: word.time, clock_sample, id, flags, marker, payload: payload.ok() });
    }
    headers
}

/// Numeric user markers stay unpacked, so only a known id or a bare exit is taken as packed.
fn unpack(word: Word, markers: &Markers) -> (u32, Option<u32>) {
    let whole = word.value >> 2;
    let Some(layout) = markers.clock.filter(|_| !word.immediate) else { return (whole, None) };
    let id = whole & layout.largest_id();
    if markers.by_id.contains_key(&id) || (id == 0 && word.value & (EXIT | ENTER) == EXIT) {
        (id, Some(layout.sample(word.value)))
    } else {
        (whole, None)
    }
}

/// A word that enters a point, or marks a scope, is a numeric marker that shares the id.
fn fits(marker: &Marker, flags: u32) -> bool {
    let is_point = marker.label.as_ref().map(|label| label.kind == Some(Kind::Point));
    flags != EXIT && is_point.is_none_or(|is_point| is_point == (flags == 0))
}

/// The events in order of their start, and the time of the last marker.
pub(super) fn events(headers: &[Header], problems: &mut Problems) -> (Vec<Event>, i64) {
    let mut events: Vec<Event> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let mut unknown = FxHashMap::default();
    let mut time = i64::MIN;
    for header in headers {
        // A wave issues in order, though clock correction can move a marker before the previous one.
        time = time.max(header.time);
        if header.flags & EXIT != 0 {
            match open.pop() {
                Some(index) => close(&mut events, index, open.last().copied(), time),
                None => problems.add(Problem::UnmatchedExit, 1),
            }
        }
        if header.flags == EXIT {
            continue;
        }
        let label = header.marker.and_then(|marker| marker.label.clone()).unwrap_or_else(|| {
            problems.unnamed(header.id, header.marker.is_some());
            Arc::clone(unknown.entry(header.id).or_insert_with(|| Arc::new(Label::unknown(header.id))))
        });
        let depth = open.len();
        let what = if header.flags & ENTER != 0 {
            open.push(events.len());
            What::Scope { end: None, child_cycles: 0 }
        } else {
            point(header.payload, header.marker.and_then(|marker| marker.shape), problems)
        };
        events.push(Event { time, depth, id: header.id, label, what });
    }
    problems.add(Problem::UnclosedScope, open.len() as u64);
    (events, time)
}

fn close(events: &mut [Event], index: usize, parent: Option<usize>, time: i64) {
    let Some(Event { time: start, what: What::Scope { end, .. }, .. }) = events.get_mut(index) else {
        return;
    };
    *end = Some(time);
    let cycles = time.abs_diff(*start);
    if let Some(Event { what: What::Scope { child_cycles, .. }, .. }) =
        parent.and_then(|parent| events.get_mut(parent))
    {
        *child_cycles += cycles;
    }
}

fn point(payload: Option<&[Word]>, shape: Option<Shape>, problems: &mut Problems) -> What {
    let Some(words) = payload else { return What::Truncated };
    let payload: Vec<u32> = words.iter().map(|word| word.value).collect();
    match shape.map(|shape| shape.decode(&payload)) {
        Some(Some(block)) => return What::Addresses(Box::new(block)),
        Some(None) => problems.add(Problem::MalformedAddressBlock, 1),
        None => {}
    }
    What::Point { payload }
}
