//! Narrows an analysis to some kernels, GPUs, a time window or a marker range.

use std::str::FromStr;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::intervals::Union;
use super::launches::Launches;
use crate::trace::{ByName, Cell, Copies, Dispatches, IdMap, Interval, Markers, Name, ProcessTrace, Want};
use crate::units::{Nanos, Share};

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
    pub kernel: Option<Regex>,
    /// GPU indexes and agent ids. If both are empty, all GPUs are kept.
    pub gpus: Vec<u32>,
    pub agents: Vec<u32>,
    pub start: Option<Moment>,
    pub end: Option<Moment>,
    pub marker: Option<Regex>,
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
        self.kernel.is_none() && self.marker.is_none() && !self.has_gpus() && !self.has_window()
    }

    pub fn want(&self) -> Want {
        Dispatches::name.when(self.kernel.is_some())
            | Dispatches::agent_id.when(self.has_gpus())
            | (Dispatches::times() | Copies::ALL).when(self.has_window())
            | Origins::want().when(self.marker.is_some())
    }

    /// The filter, worked out for one process.
    pub fn select<'a>(&'a self, trace: &'a ProcessTrace) -> Selection<'a> {
        let window = self.has_window().then(|| {
            let work =
                trace.dispatches.intervals().chain(trace.copies.intervals()).map(|(_, interval)| interval);
            let span = work
                .reduce(Interval::hull)
                .or_else(|| trace.calls.intervals().map(|(_, call)| call).reduce(Interval::hull));
            let edge = |moment: Option<Moment>| Some(moment?.within(span?));
            Interval { start: edge(self.start).unwrap_or(0), end: edge(self.end).unwrap_or(i64::MAX) }
        });
        let ranges = self.marker.as_ref().map(|pattern| {
            let matches = trace.names.classify(|name| pattern.is_match(name));
            let mut by_thread: FxHashMap<u32, Vec<Interval>> = FxHashMap::default();
            for (row, interval) in
                ranges(&trace.markers).filter(|(row, _)| matches.at(trace.markers.name.at(*row)))
            {
                by_thread.entry(range_thread(&trace.markers, row)).or_default().push(interval);
            }
            (
                Origins::new(trace),
                by_thread
                    .into_iter()
                    .map(|(thread, ranges)| (thread, ranges.into_iter().collect()))
                    .collect(),
            )
        });
        let kernels = self.kernel.as_ref().map(|pattern| trace.names.classify(|name| pattern.is_match(name)));
        let mut selection = Selection { filter: self, trace, kernels, window, ranges };
        if self.warmup > 0 {
            selection.skip_dispatches(self.warmup);
        }
        selection
    }
}

/// Stands for the thread of a range that belongs to the whole process.
pub(crate) const ANY_THREAD: u32 = 0;

pub(crate) fn range_thread(markers: &Markers, row: usize) -> u32 {
    markers.thread_id.get(row).unwrap_or(ANY_THREAD)
}

/// The markers that are ranges.
pub(crate) fn ranges(markers: &Markers) -> impl Iterator<Item = (usize, Interval)> {
    markers.intervals().filter(|(row, _)| markers.kind.at(*row) == Name::RANGE)
}

/// On which thread and when the host asked for a GPU operation.
pub(crate) struct Origins<'a> {
    trace: &'a ProcessTrace,
    launches: Launches,
    marker_of_correlation: IdMap<u32>,
}

impl<'a> Origins<'a> {
    pub fn want() -> Want {
        Launches::want() | Markers::ALL | Dispatches::correlation_id
    }

    pub fn new(trace: &'a ProcessTrace) -> Self {
        let mut marker_of_correlation = IdMap::default();
        for (row, &id) in trace
            .markers
            .correlation_id
            .stored()
            .iter()
            .enumerate()
            .filter(|(_, id)| **id != 0 && !id.is_null())
        {
            marker_of_correlation.insert(id, row as u32);
        }
        Self { trace, launches: Launches::new(&trace.calls), marker_of_correlation }
    }

    /// Without an API trace, an operation can carry the id of the range that launched it.
    #[inline]
    pub fn of(&self, correlation_id: i64) -> Option<(u32, i64)> {
        let (calls, markers) = (&self.trace.calls, &self.trace.markers);
        match self.launches.carrier(correlation_id) {
            Some(row) => Some((calls.thread_id.at(row), calls.start_ns.get(row)?)),
            None => {
                let row = self.marker_of_correlation.get(correlation_id)? as usize;
                Some((range_thread(markers, row), markers.start_ns.get(row)?))
            }
        }
    }
}

/// Says which rows of one process pass a [`Filter`].
pub(crate) struct Selection<'a> {
    filter: &'a Filter,
    trace: &'a ProcessTrace,
    kernels: Option<ByName<bool>>,
    pub window: Option<Interval>,
    ranges: Option<(Origins<'a>, FxHashMap<u32, Union>)>,
}

impl Selection<'_> {
    fn skip_dispatches(&mut self, count: usize) {
        let kept = self.trace.dispatches.intervals().filter(|(row, _)| self.dispatch(*row));
        let mut starts: Vec<i64> = kept.map(|(_, interval)| interval.start).collect();
        if let Some(window) = &mut self.window {
            window.start =
                if count < starts.len() { *starts.select_nth_unstable(count).1 } else { window.end };
        }
    }

    #[inline]
    pub fn gpu(&self, agent_id: u32) -> bool {
        let Filter { gpus, agents, .. } = self.filter;
        !self.filter.has_gpus()
            || agents.contains(&agent_id)
            || self.trace.gpu_index(agent_id).is_some_and(|gpu| gpus.contains(&gpu))
    }

    #[inline]
    pub fn starts_in_window(&self, start_ns: i64) -> bool {
        self.window.is_none_or(|window| (window.start..window.end).contains(&start_ns))
    }

    /// The part of an operation that is inside the window.
    #[inline]
    pub fn clip(&self, interval: Interval) -> Option<Interval> {
        let Some(window) = self.window else { return Some(interval) };
        let clipped = Interval { start: interval.start.max(window.start), end: interval.end.min(window.end) };
        (clipped.start < clipped.end || self.starts_in_window(interval.start)).then_some(clipped)
    }

    /// A range is open from its start up to, but not at, its end.
    #[inline]
    fn in_range(&self, thread_id: u32, time: i64) -> bool {
        self.ranges.as_ref().is_none_or(|(_, ranges)| {
            [thread_id, ANY_THREAD]
                .iter()
                .any(|thread| ranges.get(thread).is_some_and(|ranges| ranges.contains(time)))
        })
    }

    /// Whether an operation was launched inside a chosen marker range.
    #[inline]
    pub fn launched_in_range(&self, correlation_id: i64) -> bool {
        self.ranges.as_ref().is_none_or(|(origins, _)| {
            origins.of(correlation_id).is_some_and(|(thread, time)| self.in_range(thread, time))
        })
    }

    #[inline]
    pub fn kernel(&self, name: Name) -> bool {
        self.kernels.as_ref().is_none_or(|kernels| kernels.at(name))
    }

    #[inline]
    pub fn dispatch(&self, row: usize) -> bool {
        let dispatches = &self.trace.dispatches;
        self.kernel(dispatches.name.at(row))
            && self.gpu(dispatches.agent_id.at(row))
            && self.starts_in_window(dispatches.start_ns.at(row))
            && self.launched_in_range(dispatches.correlation_id.at(row))
    }

    /// The kernel filter does not apply to copies.
    pub fn copy(&self, row: usize) -> bool {
        let copies = &self.trace.copies;
        (!self.filter.has_gpus() || self.trace.copy_gpus(row).any(|gpu| self.gpu(gpu)))
            && self.starts_in_window(copies.start_ns.at(row))
            && self.launched_in_range(copies.correlation_id.at(row))
    }

    /// For a call or a marker. The kernel and GPU filters do not apply on the host.
    #[inline]
    pub fn host_record(&self, thread_id: u32, start_ns: i64) -> bool {
        self.starts_in_window(start_ns) && self.in_range(thread_id, start_ns)
    }
}
