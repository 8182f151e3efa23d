//! What the launching thread was doing while the GPU waited for it.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::base::ordering::search_from;
use crate::derive::Facts;
use crate::derive::kinds::CallKind;
use crate::derive::launches::{Timelines, is_runtime, outermost_calls};
use crate::trace::{ByName, Calls, Interval, Name};

/// The `host` share of idle time, by what the launching thread was in. The parts add up to it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, bitcode::Encode, bitcode::Decode)]
pub(crate) struct HostTime {
    pub synchronizing: i64,
    pub allocating: i64,
    pub copying: i64,
    pub other_call: i64,
    /// The application's own code, or a library that was not traced.
    pub untraced: i64,
}

impl std::ops::AddAssign for HostTime {
    fn add_assign(&mut self, other: Self) {
        self.synchronizing = self.synchronizing.saturating_add(other.synchronizing);
        self.allocating = self.allocating.saturating_add(other.allocating);
        self.copying = self.copying.saturating_add(other.copying);
        self.other_call = self.other_call.saturating_add(other.other_call);
        self.untraced = self.untraced.saturating_add(other.untraced);
    }
}

#[derive(Clone, Copy)]
enum Activity {
    Synchronizing,
    Allocating,
    Copying,
    Other,
}

/// Nanoseconds for each [`Activity`].
type Split = [i64; 4];

impl From<CallKind> for Activity {
    #[inline]
    fn from(kind: CallKind) -> Self {
        match kind {
            CallKind::DeviceSync | CallKind::StreamSync | CallKind::OtherSync => Self::Synchronizing,
            CallKind::Free | CallKind::Allocate => Self::Allocating,
            CallKind::AsyncCopy | CallKind::BlockingCopy | CallKind::OtherTransfer => Self::Copying,
            _ => Self::Other,
        }
    }
}

/// Running totals are kept at every so many calls, so that a long wait is not walked call by call.
const STRIDE: usize = 64;

struct ThreadIndex {
    totals: Vec<Split>,
    /// Its place among the [`Cursors`].
    slot: usize,
}

/// For each thread, where the last search of its calls ended. Gaps come in order, so the next is near.
#[derive(Clone, Default)]
pub(super) struct Cursors(Vec<usize>);

impl Cursors {
    #[inline]
    fn of(&mut self, index: &ThreadIndex) -> &mut usize {
        if index.slot >= self.0.len() {
            self.0.resize(index.slot + 1, 0);
        }
        &mut self.0[index.slot]
    }
}

/// One thread's outermost calls.
struct Thread<'a> {
    calls: &'a Calls,
    kinds: &'a ByName<CallKind>,
    rows: &'a [u32],
}

impl Thread<'_> {
    #[inline]
    fn add(&self, positions: std::ops::Range<usize>, within: Interval, split: &mut Split) {
        for position in positions {
            let row = self.rows[position] as usize;
            // Calls of one thread overlap only in a faulty trace; the overlap then counts once.
            let free = position
                .checked_sub(1)
                .map_or(0, |previous| self.calls.end_ns.at(self.rows[previous] as usize));
            let start = self.calls.start_ns.at(row).max(free).max(within.start);
            split[Activity::from(self.kinds.at(self.calls.name.at(row))) as usize] +=
                (self.calls.end_ns.at(row).min(within.end) - start).max(0);
        }
    }

    fn index(&self, slot: usize) -> ThreadIndex {
        let mut totals = vec![Split::default()];
        let mut running = Split::default();
        for first in (0..self.rows.len() / STRIDE).map(|block| block * STRIDE) {
            self.add(first..first + STRIDE, Interval { start: 0, end: i64::MAX }, &mut running);
            totals.push(running);
        }
        ThreadIndex { totals, slot }
    }

    #[inline]
    fn during(&self, index: &ThreadIndex, cursor: &mut usize, wait: Interval) -> Split {
        let first = search_from(self.rows, *cursor, |row| self.calls.end_ns.at(*row as usize) <= wait.start);
        let end = search_from(self.rows, first, |row| self.calls.start_ns.at(*row as usize) < wait.end);
        *cursor = end;
        // The first and last calls may reach beyond the wait, so they are never in a whole block.
        let (first_block, end_block) = (first / STRIDE + 1, end.saturating_sub(1) / STRIDE);
        let mut split = Split::default();
        if first_block < end_block {
            split = std::array::from_fn(|activity| {
                index.totals[end_block][activity] - index.totals[first_block][activity]
            });
            self.add(first..first_block * STRIDE, wait, &mut split);
            self.add(end_block * STRIDE..end, wait, &mut split);
        } else {
            self.add(first..end, wait, &mut split);
        }
        split
    }
}

/// The calls of one process, ready for questions about many waits.
pub(crate) struct HostActivity {
    runtime: FxHashMap<u32, ThreadIndex>,
    /// With RCCL or another library traced: the outermost calls of all of them.
    libraries: Option<(Timelines, FxHashMap<u32, ThreadIndex>)>,
}

impl HostActivity {
    pub(in crate::derive) fn new(facts: &Facts) -> Self {
        let (calls, kinds, launches) = (&facts.calls, facts.call_kinds(), facts.launches());
        let mut slots = 0..;
        let mut index = |timelines: &Timelines| {
            let threads = timelines.iter().zip(&mut slots);
            threads
                .map(|((thread, rows), slot)| (*thread, Thread { calls, kinds, rows }.index(slot)))
                .collect()
        };
        // Instrumented functions and sampled frames, such as `main`, would cover everything.
        let is_api = |domain| domain != Name::HOST && domain != Name::SAMPLED;
        let has_libraries = calls.domain.runs().any(|(domain, _)| is_api(domain) && !is_runtime(domain));
        let libraries = has_libraries.then(|| outermost_calls(calls, is_api, |_, _| {})).map(|timelines| {
            let indexes = index(&timelines);
            (timelines, indexes)
        });
        Self { runtime: index(&launches.timelines), libraries }
    }

    #[inline]
    pub(super) fn during(
        &self,
        facts: &Facts,
        cursors: &mut Cursors,
        thread_id: u32,
        wait: Interval,
    ) -> HostTime {
        let mut split = |timelines: &Timelines, indexes: &FxHashMap<u32, ThreadIndex>| {
            let thread =
                Thread { calls: &facts.calls, kinds: facts.call_kinds(), rows: timelines.get(&thread_id)? };
            let index = indexes.get(&thread_id)?;
            Some(thread.during(index, cursors.of(index), wait))
        };
        let runtime @ [synchronizing, allocating, copying, _] =
            split(&facts.launches().timelines, &self.runtime).unwrap_or_default();
        let any_call = self
            .libraries
            .as_ref()
            .and_then(|(timelines, indexes)| split(timelines, indexes))
            .unwrap_or(runtime);
        let traced: i64 = any_call.iter().sum();
        let other_call = traced - synchronizing - allocating - copying;
        HostTime { synchronizing, allocating, copying, other_call, untraced: wait.duration() - traced }
    }
}
