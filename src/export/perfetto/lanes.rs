//! Spreads a track's slices over lanes. Perfetto drops a slice that overlaps another on its track
//! without lying inside it, and kernels of one queue do overlap.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::trace::Interval;

#[derive(Default)]
pub(super) struct Lanes {
    /// Whether a slice inside another goes under it in lane 0, as calls do.
    nests: bool,
    /// The ends of lane 0's open slices, the innermost last.
    open: Vec<i64>,
    /// The other lanes, by when they are free again.
    busy: BinaryHeap<Reverse<(i64, usize)>>,
    free: BinaryHeap<Reverse<usize>>,
}

impl Lanes {
    pub fn new(nests: bool) -> Self {
        Self { nests, ..Self::default() }
    }

    /// The lowest lane that takes it. Slices come by start, and the longer of two first.
    pub fn place(&mut self, slice: Interval) -> usize {
        while self.open.pop_if(|end| *end <= slice.start).is_some() {}
        if self.open.last().is_none_or(|end| self.nests && slice.end <= *end) {
            self.open.push(slice.end);
            return 0;
        }
        while let Some(&Reverse((_, lane))) = self.busy.peek().filter(|first| first.0.0 <= slice.start) {
            self.busy.pop();
            self.free.push(Reverse(lane));
        }
        let lane = self.free.pop().map_or(self.busy.len() + 1, |lane| lane.0);
        self.busy.push(Reverse((slice.end, lane)));
        lane
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_of_a_lane_are_apart_or_nested() {
        let mut random = fastrand::Rng::with_seed(5);
        for nests in [false, true] {
            let slice =
                |start| Interval { start, end: start + fastrand::Rng::with_seed(start as u64).i64(0..40) };
            let mut slices: Vec<Interval> = (0..400).map(|_| slice(random.i64(1..3000))).collect();
            slices.sort_by_key(|slice| (slice.start, Reverse(slice.end)));
            let mut lanes = Lanes::new(nests);
            let placed: Vec<_> = slices.iter().map(|slice| (lanes.place(*slice), slice)).collect();
            for (position, (lane, first)) in placed.iter().enumerate() {
                for (_, later) in placed[position + 1..].iter().filter(|(other, _)| other == lane) {
                    assert!(later.start >= first.end || (nests && later.end <= first.end));
                }
            }
            assert!(placed.iter().any(|(lane, _)| *lane > 1));
        }
    }
}
