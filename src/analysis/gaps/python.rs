//! Where Python was while the GPU waited for the host.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::derive::Facts;
use crate::derive::gaps::{Gap, Sweep};
use crate::derive::python::{Place, module_class, without_instance};
use crate::trace::Interval;

/// The part of the `host` share of idle time that passed in one frame.
#[derive(Clone, Debug, Serialize, Deserialize, bitcode::Encode, bitcode::Decode)]
pub(crate) struct FrameTime {
    /// `file(line): function`, or `nn.Module: Class`.
    pub name: Arc<str>,
    /// The class of the innermost module around it.
    pub module: Option<Arc<str>>,
    pub idle_ns: i64,
}

/// By the position of the process in its sweep, and the place.
#[derive(Default)]
pub(super) struct PlaceTimes(BTreeMap<(usize, Place), i64>);

impl PlaceTimes {
    #[inline]
    pub fn add(&mut self, sweep: &Sweep, gap: &Gap) {
        let facts = sweep.facts(gap.after);
        if gap.causes.host == 0 || facts.python_frames.is_empty() {
            return;
        }
        let correlation_id = gap.after.operation.correlation_id(facts);
        let Some((thread_id, _)) = facts.launches().launch(&facts.calls, correlation_id) else { return };
        let late = Interval { end: gap.interval.start + gap.causes.host, ..gap.interval };
        facts.python_during(thread_id, late, |place, time| {
            *self.0.entry((gap.after.process as usize, place)).or_default() += time;
        });
    }

    pub fn append(&mut self, other: Self) {
        for (place, time) in other.0 {
            *self.0.entry(place).or_default() += time;
        }
    }

    pub fn named(&self, sweep: &Sweep) -> Vec<FrameTime> {
        let named = |(&(process, place), &idle_ns): (&(usize, Place), &i64)| {
            let facts: &Facts = sweep.processes[process].facts;
            FrameTime {
                name: without_instance(facts.names.text(place.frame)).into(),
                module: facts.names.get(place.module).and_then(module_class).map(Into::into),
                idle_ns,
            }
        };
        summed(self.0.iter().map(named))
    }
}

/// One for each frame and module, the longest first.
pub(super) fn summed(frames: impl Iterator<Item = FrameTime>) -> Vec<FrameTime> {
    let mut totals = BTreeMap::<_, i64>::new();
    for FrameTime { name, module, idle_ns } in frames {
        let total = totals.entry((name, module)).or_default();
        *total = total.saturating_add(idle_ns);
    }
    let mut frames = Vec::from_iter(totals.into_iter().map(|((name, module), idle_ns)| FrameTime {
        name,
        module,
        idle_ns,
    }));
    frames.sort_by_key(|frame| -frame.idle_ns);
    frames
}

/// The frame in which the most of a gap passed.
pub(super) fn main_frame(sweep: &Sweep, gap: &Gap) -> Option<FrameTime> {
    let mut times = PlaceTimes::default();
    times.add(sweep, gap);
    times.named(sweep).into_iter().next()
}
