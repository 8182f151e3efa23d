//! The idle time between each pair of kernels.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::result::{Transition, TransitionTally};
use crate::derive::Facts;
use crate::derive::gaps::{Causes, Gap, Sweep, Swept};
use crate::trace::{Name, Names};

/// The transitions of a sweep, by process and name.
#[derive(Default)]
pub(super) struct Counts(FxHashMap<(u64, u64), TransitionTally>);

/// The process in the high half and the name in the low: one word hashes much faster than a pair.
#[inline]
fn packed_name(sweep: &Sweep, swept: Swept) -> u64 {
    u64::from(swept.process) << 32 | u64::from(sweep.name(swept).0)
}

impl Counts {
    /// Hundreds of kernels make a table that is larger than the CPU's cache. Look-ups that follow
    /// each other closely wait for memory together, which about halves their cost.
    pub fn add(&mut self, sweep: &Sweep, gaps: &[Gap]) {
        let pair = |gap: &Gap| (packed_name(sweep, gap.before), packed_name(sweep, gap.after));
        for (pair, gap) in Vec::from_iter(gaps.iter().map(pair)).into_iter().zip(gaps) {
            let length = gap.interval.duration();
            let tally =
                TransitionTally { gaps: 1, idle_ns: length, longest_gap_ns: length, causes_ns: gap.causes };
            self.0.entry(pair).or_default().add(tally);
        }
    }

    pub fn merged(mut self, other: Self) -> Self {
        for (pair, tally) in other.0 {
            self.0.entry(pair).or_default().add(tally);
        }
        self
    }

    pub fn named(self, processes: &[Facts]) -> Pairs {
        let (mut pairs, mut positions) = (Pairs::default(), FxHashMap::default());
        for ((before, after), tally) in self.0 {
            let [before, after] = [before, after].map(|packed| {
                *positions.entry(packed).or_insert_with(|| {
                    pairs.names.push(processes[(packed >> 32) as usize].names.shared(Name(packed as u32)));
                    pairs.names.len() - 1
                })
            });
            let Causes { host, launch, queued, unknown } = tally.causes_ns;
            pairs.rows.push(Pair(
                before,
                after,
                tally.gaps,
                tally.longest_gap_ns,
                [host, launch, queued, unknown],
            ));
        }
        pairs
    }
}

/// The positions of both names, the number of gaps, the longest, and the time of each cause.
#[derive(Serialize, Deserialize)]
struct Pair(usize, usize, u64, i64, [i64; 4]);

/// A sweep's transitions as they cross machines. There can be tens of thousands, between names of
/// thousands of characters, so each name is there once and no field is named.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Pairs {
    names: Vec<Arc<str>>,
    rows: Vec<Pair>,
}

/// The transitions of all processes.
#[derive(Default)]
pub(super) struct Transitions {
    names: Names,
    /// With whether it happens more than once within a process, and not just once in each rank.
    tallies: FxHashMap<[Name; 2], (TransitionTally, bool)>,
}

impl Transitions {
    /// One copy of a name, however many ranks have it.
    pub fn shared(&mut self, name: &str) -> Arc<str> {
        let name = self.names.intern(name);
        self.names.shared(name)
    }

    pub fn add(&mut self, pairs: &Pairs) {
        let names: Vec<Name> = pairs.names.iter().map(|name| self.names.intern(name)).collect();
        for &Pair(before, after, gaps, longest_gap_ns, times) in &pairs.rows {
            let [host, launch, queued, unknown] = times;
            let (Some(&before), Some(&after)) = (names.get(before), names.get(after)) else {
                continue;
            };
            let (tally, recurs) = self.tallies.entry([before, after]).or_default();
            let idle_ns = times.into_iter().fold(0, i64::saturating_add);
            tally.add(TransitionTally {
                gaps,
                idle_ns,
                longest_gap_ns,
                causes_ns: Causes { host, launch, queued, unknown },
            });
            *recurs |= gaps > 1;
        }
    }

    /// Those that recur, the most idle time first.
    pub fn recurring(self) -> Vec<Transition> {
        let named = |(pair, (tally, recurs)): ([Name; 2], (TransitionTally, bool))| {
            let [before, after] = pair.map(|name| self.names.shared(name));
            recurs.then_some(Transition { before, after, tally })
        };
        let mut transitions: Vec<Transition> = self.tallies.into_iter().filter_map(named).collect();
        transitions.sort_unstable_by(|a, b| {
            (b.tally.idle_ns, &a.before, &a.after).cmp(&(a.tally.idle_ns, &b.before, &b.after))
        });
        transitions
    }
}
