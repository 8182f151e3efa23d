//! Whose fault a gap was.

use serde::{Deserialize, Serialize};

use super::host::{Cursors, HostTime};
use super::sweep::{Sweep, Swept};
use super::walk::Lull;
use crate::base::units::apportion;
use crate::derive::Facts;
use crate::derive::operations::Operation;
use crate::trace::Interval;

/// Idle time, cut at the start and the end of the call that launched the next operation. The
/// parts add up to the idle time exactly.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, bitcode::Encode, bitcode::Decode)]
pub(crate) struct Causes {
    /// The host had not yet made the call.
    pub host: i64,
    /// The call was running.
    pub launch: i64,
    /// The call had returned, and the operation had not started.
    pub queued: i64,
    /// No launching call was recorded.
    pub unknown: i64,
}

impl Causes {
    fn cut_by(idle: Interval, call: Interval) -> Self {
        let [called, returned] = [call.start, call.end].map(|cut| cut.clamp(idle.start, idle.end));
        Self { host: called - idle.start, launch: returned - called, queued: idle.end - returned, unknown: 0 }
    }

    /// Of the idle time before an operation.
    pub fn of(facts: &Facts, idle: Interval, next: Operation) -> Self {
        match facts.launches().launch(&facts.calls, next.correlation_id(facts)) {
            Some((_, call)) => Self::cut_by(idle, call),
            None => Self { unknown: idle.duration(), ..Self::default() },
        }
    }

    pub fn total(self) -> i64 {
        [self.launch, self.queued, self.unknown].into_iter().fold(self.host, i64::saturating_add)
    }

    /// In the same proportions, and adding up to `idle_ns`.
    pub fn scaled_to(self, idle_ns: i64) -> Self {
        let parts = apportion(idle_ns, &[self.host, self.launch, self.queued, self.unknown]);
        let (host, launch, queued) = (parts[0], parts[1], parts[2]);
        Self { host, launch, queued, unknown: idle_ns - host - launch - queued }
    }

    /// Each cause less that of `usual`.
    pub fn beyond(self, usual: Self) -> Self {
        Self {
            host: self.host - usual.host,
            launch: self.launch - usual.launch,
            queued: self.queued - usual.queued,
            unknown: self.unknown - usual.unknown,
        }
    }

    /// The name and time of the largest.
    pub fn largest(self) -> (&'static str, i64) {
        let parts = [
            ("unknown", self.unknown),
            ("queued", self.queued),
            ("launch", self.launch),
            ("host", self.host),
        ];
        parts.into_iter().max_by_key(|(_, time)| *time).unwrap_or(parts[0])
    }
}

impl std::ops::AddAssign for Causes {
    fn add_assign(&mut self, other: Self) {
        self.host = self.host.saturating_add(other.host);
        self.launch = self.launch.saturating_add(other.launch);
        self.queued = self.queued.saturating_add(other.queued);
        self.unknown = self.unknown.saturating_add(other.unknown);
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Gap {
    pub interval: Interval,
    /// The operation that ended last before the gap, and the one that ends it.
    pub before: Swept,
    pub after: Swept,
    pub causes: Causes,
    pub host: HostTime,
}

/// Finds the causes of gaps, fastest if they come in order.
pub(crate) struct Explainer<'a> {
    sweep: &'a Sweep<'a>,
    /// For each process.
    cursors: Vec<Cursors>,
}

impl<'a> Explainer<'a> {
    pub fn new(sweep: &'a Sweep<'a>) -> Self {
        Self { sweep, cursors: vec![Cursors::default(); sweep.processes.len()] }
    }

    #[inline]
    pub fn explain(&mut self, Lull { interval, before, after }: Lull) -> Gap {
        let facts = self.sweep.facts(after);
        let mut gap = Gap { interval, before, after, causes: Causes::default(), host: HostTime::default() };
        let Some((thread_id, call)) =
            facts.launches().launch(&facts.calls, after.operation.correlation_id(facts))
        else {
            gap.causes.unknown = interval.duration();
            return gap;
        };
        gap.causes = Causes::cut_by(interval, call);
        let called = interval.start + gap.causes.host;
        if called > interval.start {
            let (wait, cursors) =
                (Interval { start: interval.start, end: called }, &mut self.cursors[after.process as usize]);
            gap.host = facts.host_activity().during(facts, cursors, thread_id, wait);
        }
        gap
    }
}
