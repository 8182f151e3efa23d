//! Narrows an analysis to some kernels, GPUs, a time window, a marker range or the steady steps.

use std::str::FromStr;

use rustc_hash::FxHashMap;

use super::Facts;
use super::intervals::Union;
use super::operations::Operation;
use super::ranges::{Origin, Origins, range_thread, ranges};
use crate::base::shorten::pattern::NamePattern;
use crate::base::units::{Nanos, Share};
use crate::trace::{ByName, Copies, Dispatches, Interval, Name, Want};

/// An edge of the time window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Moment {
    /// After the start of the process's first GPU operation: `1.5s`.
    After(Nanos),
    /// Through the span of the process's GPU operations: `25%`.
    Through(Share),
    /// A timestamp of the capture: `@168853321180888`.
    At(i64),
}

impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let moment = match text.strip_prefix('@') {
            Some(timestamp) => timestamp.parse().ok().map(Self::At),
            None => text.parse().map(Self::After).or_else(|_| text.parse().map(Self::Through)).ok(),
        };
        moment.ok_or_else(|| "give a time after the first GPU operation (1.5s), a share of the span (25%) or a timestamp (@123456789)".to_owned())
    }
}

impl Moment {
    fn within(self, span: Interval) -> i64 {
        match self {
            Self::After(Nanos(offset)) => span.start.saturating_add(offset),
            Self::Through(Share(share)) => {
                span.start.saturating_add((span.duration() as f64 * share).round() as i64)
            }
            Self::At(timestamp) => timestamp,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Filter {
    pub kernel: Option<NamePattern>,
    /// GPU indexes and agent ids. If both are empty, all GPUs are kept.
    pub gpus: Vec<u32>,
    pub agents: Vec<u32>,
    pub start: Option<Moment>,
    pub end: Option<Moment>,
    pub marker: Option<NamePattern>,
    /// Keep the steady steps of the first kind. For that, the job also reads what steps are found from.
    pub steady: bool,
    /// The window opens only after this many of each process's kept dispatches.
    pub warmup: usize,
}

impl Filter {
    fn has_window(&self) -> bool {
        self.start.is_some() || self.end.is_some() || self.warmup > 0
    }

    fn has_gpus(&self) -> bool {
        !self.gpus.is_empty() || !self.agents.is_empty()
    }

    pub fn keeps_everything(&self) -> bool {
        self.kernel.is_none()
            && self.marker.is_none()
            && !self.steady
            && !self.has_gpus()
            && !self.has_window()
    }

    /// Whether its window ends before it begins, in any capture.
    pub fn is_reversed(&self) -> bool {
        match (self.start, self.end) {
            (Some(Moment::After(start)), Some(Moment::After(end))) => start >= end,
            (Some(Moment::Through(start)), Some(Moment::Through(end))) => start >= end,
            (Some(Moment::At(start)), Some(Moment::At(end))) => start >= end,
            _ => false,
        }
    }

    /// Whether it keeps only a part of some steps.
    pub fn cuts_steps(&self) -> bool {
        self.kernel.is_some() || self.marker.is_some() || self.has_window()
    }

    pub fn want(&self) -> Want {
        Dispatches::name.when(self.kernel.is_some())
            | Dispatches::agent_id.when(self.has_gpus())
            | (Dispatches::times() | Copies::ALL).when(self.has_window())
            | Origins::want().when(self.marker.is_some())
    }

    fn window(&self, facts: &Facts) -> Interval {
        let work = facts.dispatches.intervals().chain(facts.copies.intervals());
        let span = (work.map(|(_, interval)| interval).reduce(Interval::hull))
            .or_else(|| facts.calls.intervals().map(|(_, call)| call).reduce(Interval::hull));
        let edge = |moment: Option<Moment>| Some(moment?.within(span?));
        Interval { start: edge(self.start).unwrap_or(0), end: edge(self.end).unwrap_or(i64::MAX) }
    }

    fn agent_ids(&self, facts: &Facts) -> Vec<u32> {
        let is_chosen =
            |agent_id: &u32| facts.gpu_index(*agent_id).is_some_and(|gpu| self.gpus.contains(&gpu));
        let by_index = facts.agents.iter().map(|agent| agent.agent_id).filter(is_chosen);
        by_index.chain(self.agents.iter().copied()).collect()
    }

    /// The filter, worked out for one process. For the command's own, use [`Facts::selection`].
    pub fn choose(&self, facts: &Facts) -> Choice {
        let mut choice = Choice {
            narrows: !self.keeps_everything(),
            kernels: self.kernel.as_ref().map(|pattern| {
                facts.names.classify_used(&facts.dispatches.name, |name| pattern.is_match(name))
            }),
            agent_ids: self.has_gpus().then(|| self.agent_ids(facts)),
            window: self.has_window().then(|| self.window(facts)),
            ranges: self.marker.as_ref().map(|pattern| matching_ranges(facts, pattern)),
            steady_host_times: self.steady.then(|| facts.steps().main_host_times(facts)),
        };
        if self.warmup > 0 {
            choice.skip_dispatches(facts, self.warmup);
        }
        choice
    }
}

/// For each thread, when it was in a range that matches.
fn matching_ranges(facts: &Facts, pattern: &NamePattern) -> FxHashMap<u32, Union> {
    let (markers, matches) =
        (&facts.markers, facts.names.classify_used(&facts.markers.name, |name| pattern.is_match(name)));
    let mut by_thread: FxHashMap<u32, Vec<Interval>> = FxHashMap::default();
    for (row, interval) in ranges(markers).filter(|(row, _)| matches.at(markers.name.at(*row))) {
        by_thread.entry(range_thread(markers, row)).or_default().push(interval);
    }
    by_thread.into_iter().map(|(thread, ranges)| (thread, ranges.into_iter().collect())).collect()
}

/// What a [`Filter`] comes to in one process. A part that is `None` keeps everything.
#[derive(Default)]
pub(crate) struct Choice {
    /// If not, no column need be looked at.
    narrows: bool,
    kernels: Option<ByName<bool>>,
    agent_ids: Option<Vec<u32>>,
    window: Option<Interval>,
    ranges: Option<FxHashMap<u32, Union>>,
    steady_host_times: Option<Union>,
}

impl Choice {
    /// Takes the process that it was chosen for.
    pub fn of<'a>(&'a self, facts: &'a Facts) -> Selection<'a> {
        Selection { facts, choice: self }
    }

    fn skip_dispatches(&mut self, facts: &Facts, count: usize) {
        let kept = facts.dispatches.intervals().filter(|(row, _)| self.of(facts).dispatch(*row));
        let mut starts: Vec<i64> = kept.map(|(_, interval)| interval.start).collect();
        if let Some(window) = &mut self.window {
            window.start =
                if count < starts.len() { *starts.select_nth_unstable(count).1 } else { window.end };
        }
    }
}

/// Says which rows of one process pass a [`Filter`].
#[derive(Clone, Copy)]
pub(crate) struct Selection<'a> {
    pub facts: &'a Facts,
    choice: &'a Choice,
}

impl Selection<'_> {
    /// Whether kernels are chosen by name, which leaves copies out of a GPU's work.
    pub fn names_kernels(&self) -> bool {
        self.choice.kernels.is_some()
    }

    #[inline]
    pub fn gpu(&self, agent_id: u32) -> bool {
        self.choice.agent_ids.as_ref().is_none_or(|chosen| chosen.contains(&agent_id))
    }

    #[inline]
    pub fn starts_in_window(&self, start_ns: i64) -> bool {
        self.choice.window.is_none_or(|window| (window.start..window.end).contains(&start_ns))
    }

    /// The part of an operation that is inside the window.
    #[inline]
    pub fn clip(&self, interval: Interval) -> Option<Interval> {
        let Some(window) = self.choice.window else { return Some(interval) };
        let clipped = Interval { start: interval.start.max(window.start), end: interval.end.min(window.end) };
        (clipped.start < clipped.end || self.starts_in_window(interval.start)).then_some(clipped)
    }

    /// A range is open from its start up to, but not at, its end.
    #[inline]
    fn in_range(&self, origin: impl FnOnce() -> Option<Origin>) -> bool {
        let Some(ranges) = &self.choice.ranges else { return true };
        origin().is_some_and(|origin| {
            origin
                .threads()
                .any(|thread| ranges.get(&thread).is_some_and(|ranges| ranges.contains(origin.time_ns)))
        })
    }

    /// Whether an operation was launched inside a chosen marker range, and in a chosen step.
    #[inline]
    pub fn in_scope(&self, operation: Operation) -> bool {
        let facts = self.facts;
        self.in_range(|| facts.origin(operation.correlation_id(facts)))
            && (self.choice.steady_host_times.is_none() || facts.steps().is_main(facts, operation))
    }

    #[inline]
    pub fn kernel(&self, name: Name) -> bool {
        self.choice.kernels.as_ref().is_none_or(|kernels| kernels.at(name))
    }

    #[inline]
    pub fn dispatch(&self, row: usize) -> bool {
        !self.choice.narrows || self.keeps_dispatch(row)
    }

    fn keeps_dispatch(&self, row: usize) -> bool {
        let dispatches = &self.facts.dispatches;
        self.kernel(dispatches.name.at(row))
            && self.gpu(dispatches.agent_id.at(row))
            && self.starts_in_window(dispatches.start_ns.at(row))
            && self.in_scope(Operation::dispatch(row))
    }

    /// The kernel filter does not apply to copies.
    pub fn copy(&self, row: usize) -> bool {
        let copies = &self.facts.copies;
        (self.choice.agent_ids.is_none() || self.facts.copy_gpus(row).any(|gpu| self.gpu(gpu)))
            && self.starts_in_window(copies.start_ns.at(row))
            && self.in_scope(Operation::copy(row))
    }

    /// For a call or a marker. The kernel and GPU filters do not apply on the host.
    #[inline]
    pub fn host_record(&self, thread_id: u32, start_ns: i64) -> bool {
        self.starts_in_window(start_ns)
            && self.choice.steady_host_times.as_ref().is_none_or(|times| times.contains(start_ns))
            && self.in_range(|| Some(self.facts.origins().at(thread_id, start_ns)))
    }
}
