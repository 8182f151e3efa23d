//! Whose fault a gap was.

use serde::{Deserialize, Serialize};

use super::host::{Cursors, HostActivity, HostTime};
use super::sweep::{Operation, Sweep};
use super::walk::Pause;
use crate::analysis::launches::Launches;
use crate::trace::{Interval, ProcessTrace};

/// Idle time, cut at the start and the end of the call that launched the next operation. The
/// parts add up to the idle time exactly.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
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
    pub before: Operation,
    pub after: Operation,
    pub causes: Causes,
    pub host: HostTime,
}

/// One process's calls, indexed.
pub(super) struct HostSide {
    launches: Launches,
    activity: HostActivity,
}

impl HostSide {
    pub fn new(trace: &ProcessTrace) -> Self {
        let launches = Launches::new(&trace.calls);
        Self { activity: HostActivity::new(trace, &launches), launches }
    }
}

/// Finds the causes of gaps, fastest if they come in order.
pub(super) struct Explainer<'a> {
    sweep: &'a Sweep<'a>,
    hosts: &'a [HostSide],
    cursors: Vec<Cursors>,
}

impl<'a> Explainer<'a> {
    pub fn new(sweep: &'a Sweep<'a>) -> Self {
        let hosts = sweep.hosts();
        Self { sweep, hosts, cursors: vec![Cursors::default(); hosts.len()] }
    }

    #[inline]
    pub fn explain(&mut self, Pause { interval, before, after }: Pause) -> Gap {
        let HostSide { launches, activity } = &self.hosts[after.process()];
        let calls = &self.sweep.trace(after).calls;
        let mut gap = Gap { interval, before, after, causes: Causes::default(), host: HostTime::default() };
        let Some((thread_id, call)) = launches.launch(calls, self.sweep.correlation_id(after)) else {
            gap.causes.unknown = interval.duration();
            return gap;
        };
        let [called, returned] = [call.start, call.end].map(|cut| cut.clamp(interval.start, interval.end));
        gap.causes = Causes {
            host: called - interval.start,
            launch: returned - called,
            queued: interval.end - returned,
            unknown: 0,
        };
        if called > interval.start {
            let wait = Interval { start: interval.start, end: called };
            gap.host = activity.during(calls, launches, &mut self.cursors[after.process()], thread_id, wait);
        }
        gap
    }
}
