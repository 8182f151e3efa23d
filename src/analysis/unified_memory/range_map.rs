//! A value for each of some disjoint ranges of addresses.

use std::collections::BTreeMap;
use std::ops::Range;

/// A call adds at most two entries and each entry is taken once, so n calls cost O(n log n)
/// however their ranges overlap.
pub(super) struct RangeMap<V>(BTreeMap<u64, (u64, V)>);

impl<V> Default for RangeMap<V> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<V: Copy> RangeMap<V> {
    /// Gives a value to a range that has none.
    pub fn fill(&mut self, range: Range<u64>, value: V) {
        self.0.insert(range.start, (range.end, value));
    }

    /// Empties a range, and visits each part of it that had a value.
    pub fn take(&mut self, range: &Range<u64>, mut visit: impl FnMut(Range<u64>, V)) {
        while let Some((&start, &(end, value))) = self.0.range(..range.end).next_back()
            && end > range.start
        {
            if start < range.start {
                self.fill(start..range.start, value);
            } else {
                self.0.remove(&start);
            }
            if end > range.end {
                self.fill(range.end..end, value);
            }
            visit(start.max(range.start)..end.min(range.end), value);
        }
    }

    /// The value at the lowest address of a range that has one.
    pub fn first_in(&self, range: &Range<u64>) -> Option<V> {
        let around_start =
            self.0.range(..=range.start).next_back().filter(|(_, (end, _))| *end > range.start);
        around_start.or_else(|| self.0.range(range.clone()).next()).map(|(_, (_, value))| *value)
    }
}
