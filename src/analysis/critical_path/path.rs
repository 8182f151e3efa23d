//! The critical path, summed up or laid out in time.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::graph::Graph;
use super::process::Process;
use super::scope::Scope;
use super::walk::{Kind, Subject, walk};
use crate::base::units::Share;
use crate::trace::Interval;

/// The name of the host's time outside any call.
pub(crate) const OWN_CODE: &str = "own code";

/// The name of a delay that is too long to be a latency.
pub(crate) const HELD_UP: &str = "held up by something unrecorded";

/// The path's time of one kind, rank and name.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Part {
    pub kind: Kind,
    pub rank: u32,
    pub name: Arc<str>,
    pub category: Option<Arc<str>>,
    pub total_ns: i64,
    pub share: f64,
    /// How often the path passes through it.
    pub count: u64,
    /// Whether the capture does not record what it waited for.
    pub inferred: bool,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Path {
    pub span_ns: i64,
    /// The time in which the profiler was paused, which is no part of the span.
    pub excluded_ns: i64,
    /// How many steps the span holds, if it is one of steps.
    pub steps: Option<usize>,
    /// They add up to the span. The largest comes first.
    pub parts: Vec<Part>,
    /// How many of the dependencies that the path follows were inferred.
    pub inferred_dependencies: u64,
}

impl Path {
    pub fn total_ns(&self, kind: Kind) -> i64 {
        self.parts.iter().filter(|part| part.kind == kind).map(|part| part.total_ns).sum()
    }
}

/// Its times are on the clock of the first rank.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Stretch {
    pub rank: u32,
    pub start_ns: i64,
    pub end_ns: i64,
    pub kind: Kind,
}

#[derive(Default)]
struct Tally {
    total_ns: i64,
    count: u64,
    inferred: u64,
}

fn name_of(process: &Process, subject: Subject) -> Arc<str> {
    match subject {
        Subject::Label(label) => return process.labels[label as usize].name.clone(),
        Subject::OwnCode => OWN_CODE,
        Subject::Handover => "own code, after another thread",
        Subject::LaunchLatency => "launch latency",
        Subject::DispatchGap => "dispatch gap",
        Subject::Signal => "signal within a stream",
        Subject::HeldUp => HELD_UP,
        Subject::OtherQueue => "another queue",
        Subject::NoCall => "no recorded launch",
        Subject::Paused => "profiler paused",
        Subject::Unreached => "before the rank's records",
    }
    .into()
}

impl Graph {
    pub fn path(&self, scope: Scope) -> Path {
        let mut tallies: FxHashMap<(u32, Kind, Subject), Tally> = FxHashMap::default();
        let (mut span_ns, mut excluded_ns) = (0, 0);
        for window in self.windows(scope) {
            span_ns += window.time.duration();
            walk(self, window, |piece| {
                if piece.subject == Subject::Paused {
                    excluded_ns += piece.time.duration();
                    return;
                }
                let key = (piece.process, piece.kind, piece.subject);
                // `entry` alone would do, but as a call for each piece it takes most of the walk's time.
                let tally = match tallies.get_mut(&key) {
                    Some(tally) => tally,
                    None => tallies.entry(key).or_default(),
                };
                tally.total_ns += piece.time.duration();
                tally.count += 1;
                tally.inferred += u64::from(piece.is_inferred);
            });
        }
        span_ns -= excluded_ns;
        let inferred_dependencies = tallies.values().map(|tally| tally.inferred).sum();
        let mut parts = Vec::new();
        for ((process, kind, subject), tally) in tallies.into_iter().filter(|(_, tally)| tally.total_ns > 0) {
            let process = self.process(process);
            let category = match subject {
                Subject::Label(label) => process.labels[label as usize].category.clone(),
                _ => None,
            };
            parts.push(Part {
                kind,
                rank: process.rank,
                name: name_of(process, subject),
                category,
                total_ns: tally.total_ns,
                share: Share::of(tally.total_ns, span_ns).0,
                count: tally.count,
                inferred: tally.inferred > 0,
            });
        }
        parts.sort_by(|a, b| {
            (b.total_ns, a.kind, a.rank, &a.name).cmp(&(a.total_ns, b.kind, b.rank, &b.name))
        });
        let steps = self.steps().filter(|_| scope == Scope::Steps).map(|(_, steps)| steps.len());
        Path { span_ns, excluded_ns, steps, parts, inferred_dependencies }
    }

    /// From the start of the first stretch to the end of the last.
    pub fn extent(&self, scope: Scope) -> Option<Interval> {
        self.windows(scope).into_iter().map(|window| window.time).reduce(Interval::hull)
    }

    /// The last one first. Neighbours of one rank and kind are one stretch.
    pub fn each_stretch(&self, scope: Scope, mut visit: impl FnMut(Stretch)) {
        let mut open: Option<Stretch> = None;
        for window in self.windows(scope).into_iter().rev() {
            walk(self, window, |piece| {
                let (rank, kind, time) = (self.process(piece.process).rank, piece.kind, piece.time);
                match &mut open {
                    _ if time.duration() == 0 || piece.subject == Subject::Paused => {}
                    Some(next) if (next.rank, next.kind, next.start_ns) == (rank, kind, time.end) => {
                        next.start_ns = time.start;
                    }
                    _ => {
                        let stretch = Stretch { rank, start_ns: time.start, end_ns: time.end, kind };
                        open.replace(stretch).into_iter().for_each(&mut visit);
                    }
                }
            });
        }
        open.into_iter().for_each(visit);
    }

    /// In order of time.
    pub fn stretches(&self, scope: Scope) -> Vec<Stretch> {
        let mut stretches = Vec::new();
        self.each_stretch(scope, |stretch| stretches.push(stretch));
        stretches.reverse();
        stretches
    }
}
