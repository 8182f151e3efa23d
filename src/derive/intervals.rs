//! Arithmetic on sets of time intervals.

use crate::base::ordering::sort_nearly_sorted;
use crate::trace::Interval;

/// Disjoint intervals in order. Those that touch are joined.
#[derive(Clone, Debug, Default)]
pub(crate) struct Union(Vec<Interval>);

impl FromIterator<Interval> for Union {
    fn from_iter<I: IntoIterator<Item = Interval>>(intervals: I) -> Self {
        let mut intervals: Vec<Interval> = intervals.into_iter().collect();
        sort_nearly_sorted(&mut intervals, |interval| interval.start);
        intervals.dedup_by(|next, joined| {
            let touches = next.start <= joined.end;
            if touches {
                joined.end = joined.end.max(next.end);
            }
            touches
        });
        Self(intervals)
    }
}

impl Union {
    pub fn parts(&self) -> &[Interval] {
        &self.0
    }

    /// The stretches of an interval that no part covers, in order.
    #[inline]
    pub fn holes_in(&self, interval: Interval) -> impl Iterator<Item = Interval> {
        let mut parts = self.0[self.0.partition_point(|part| part.end <= interval.start)..].iter();
        let mut now = interval.start;
        std::iter::from_fn(move || {
            while now < interval.end {
                let part = parts.next().copied().unwrap_or(Interval { start: i64::MAX, end: i64::MAX });
                let hole = Interval { start: now, end: part.start.min(interval.end) };
                now = part.end;
                if hole.start < hole.end {
                    return Some(hole);
                }
            }
            None
        })
    }

    /// How much of an interval the parts cover.
    pub fn length_in(&self, interval: Interval) -> i64 {
        interval.duration() - self.holes_in(interval).map(Interval::duration).sum::<i64>()
    }

    /// Whether a time is in a part, which holds its start but not its end.
    pub fn contains(&self, time: i64) -> bool {
        self.0.get(self.0.partition_point(|part| part.end <= time)).is_some_and(|part| part.start <= time)
    }
}

/// The length of a union, for intervals that come in order of their start.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Coverage {
    pub length: i64,
    /// The latest end so far.
    pub reach: i64,
}

impl Coverage {
    #[inline]
    pub fn add(&mut self, interval: Interval) {
        self.length += (interval.end - interval.start.max(self.reach)).max(0);
        self.reach = self.reach.max(interval.end);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unions_agree_with_marking_every_nanosecond() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..500 {
            let mut intervals: Vec<Interval> = (0..random.usize(..12))
                .map(|_| random.i64(0..80))
                .map(|start| Interval { start, end: start + start * 7 % 13 })
                .collect();
            let covered = (0..100)
                .filter(|time| intervals.iter().any(|interval| (interval.start..interval.end).contains(time)))
                .count();
            let union: Union = intervals.iter().copied().collect();
            assert_eq!(union.length_in(Interval { start: 0, end: 100 }), covered as i64);
            for time in 0..100 {
                assert_eq!(
                    union.contains(time),
                    intervals.iter().any(|interval| (interval.start..interval.end).contains(&time))
                );
            }
            intervals.sort();
            let mut coverage = Coverage::default();
            for interval in &intervals {
                coverage.add(*interval);
            }
            assert_eq!(coverage.length, covered as i64);
        }
    }
}
