//! The aggregated form of a GPU's timeline: equal slices of time, each with its idle time by cause.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::spans::Span;
use crate::derive::gaps::Causes;
use crate::trace::{Interval, Name, Names};

/// Time in which the GPU was not seen to work: idle by each cause (host, launch, queued, unknown), then
/// excluded, as by a pause of the profiler.
pub(crate) type NotBusy = [i64; EXCLUDED + 1];
pub(crate) const EXCLUDED: usize = 4;

pub(super) fn idle(Causes { host, launch, queued, unknown }: Causes) -> NotBusy {
    [host, launch, queued, unknown, 0]
}

pub(super) fn excluded(time: Interval) -> NotBusy {
    [0, 0, 0, 0, time.duration()]
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Slice {
    /// The rest of the slice is busy.
    pub idle_ns: NotBusy,
    /// How many operations start in it.
    pub operations: usize,
    /// The duration and name of the longest of those.
    pub longest: Option<(i64, Arc<str>)>,
}

/// The last slice ends with the span, so it can be narrower.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Slices {
    pub span: Interval,
    pub width_ns: i64,
    pub slices: Vec<Slice>,
}

impl Slices {
    /// At most `most` slices.
    pub(super) fn new(span: Interval, most: usize) -> Self {
        let length = span.duration().unsigned_abs().max(1);
        let width = length.div_ceil(most.max(1) as u64);
        Self { span, width_ns: width as i64, slices: vec![Slice::default(); length.div_ceil(width) as usize] }
    }

    /// The length of a slice.
    pub fn length(&self, position: usize) -> i64 {
        (self.span.duration() - position as i64 * self.width_ns).min(self.width_ns)
    }

    /// The causes follow each other in the gap, which must lie in the span.
    #[inline]
    pub(super) fn add_gap(&mut self, start: i64, parts: NotBusy) {
        let mut offset = start - self.span.start;
        for (cause, mut left) in parts.into_iter().enumerate() {
            while left > 0 {
                let Some(slice) = self.slices.get_mut((offset / self.width_ns) as usize) else { return };
                let part = left.min(self.width_ns - offset % self.width_ns);
                slice.idle_ns[cause] += part;
                (offset, left) = (offset + part, left - part);
            }
        }
    }

    /// Takes them in order of start.
    pub(super) fn add_operations(&mut self, operations: impl Iterator<Item = Span<Name>>, names: &Names) {
        let (mut operations, last) = (operations.peekable(), self.slices.len() - 1);
        for (position, slice) in self.slices.iter_mut().enumerate() {
            let end = self.span.start.saturating_add(self.width_ns.saturating_mul(position as i64 + 1));
            let inside =
                std::iter::from_fn(|| operations.next_if(|span| span.time.start < end || position == last));
            let longest = inside.inspect(|_| slice.operations += 1).max_by_key(|span| span.time.duration());
            slice.longest = longest.map(|Span { time, name, .. }| (time.duration(), names.shared(name)));
        }
    }

    /// Joins each pair of slices.
    pub fn halve(&mut self) {
        let join = |pair: &[Slice]| Slice {
            idle_ns: std::array::from_fn(|cause| pair.iter().map(|slice| slice.idle_ns[cause]).sum()),
            operations: pair.iter().map(|slice| slice.operations).sum(),
            longest: pair.iter().filter_map(|slice| slice.longest.as_ref()).max().cloned(),
        };
        self.slices = self.slices.chunks(2).map(join).collect();
        self.width_ns = self.width_ns.saturating_mul(2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(slices: &Slices) -> Vec<NotBusy> {
        slices.slices.iter().map(|slice| slice.idle_ns).collect()
    }

    #[test]
    fn a_gap_is_cut_at_the_edges_of_slices() {
        // 95 ns in slices of 24: [0, 24), [24, 48), [48, 72), [72, 95).
        let mut slices = Slices::new(Interval { start: 1000, end: 1095 }, 4);
        // Host 20..50, launch 50..55, queued 55..75; then unknown 80..90.
        slices.add_gap(1020, idle(Causes { host: 30, launch: 5, queued: 20, unknown: 0 }));
        slices.add_gap(1080, idle(Causes { unknown: 10, ..Causes::default() }));
        assert_eq!(parts(&slices), [[4, 0, 0, 0, 0], [24, 0, 0, 0, 0], [2, 5, 17, 0, 0], [0, 0, 3, 10, 0]]);
        assert_eq!([slices.length(0), slices.length(3)], [24, 23]);
        slices.halve();
        assert_eq!(parts(&slices), [[28, 0, 0, 0, 0], [2, 5, 20, 10, 0]]);
        assert_eq!([slices.length(0), slices.length(1)], [48, 47]);
    }

    #[test]
    fn every_operation_counts_once_even_at_the_very_end() {
        let mut names = Names::default();
        let operations =
            [("a", 0, 3), ("b", 4, 9), ("c", 10, 12), ("d", 20, 20)].map(|(name, start, end)| Span {
                time: Interval { start, end },
                track: 0,
                name: names.intern(name),
            });
        let mut slices = Slices::new(Interval { start: 0, end: 20 }, 2);
        slices.add_operations(operations.into_iter(), &names);
        let seen: Vec<_> = slices.slices.into_iter().map(|slice| (slice.operations, slice.longest)).collect();
        assert_eq!(seen, [(2, Some((5, "b".into()))), (2, Some((2, "c".into())))]);
    }

    #[test]
    fn the_longest_possible_span_does_not_overflow() {
        let mut slices = Slices::new(Interval { start: 0, end: i64::MAX }, 3);
        slices.add_gap(1, idle(Causes { host: i64::MAX - 2, ..Causes::default() }));
        slices.add_operations(std::iter::empty(), &Names::default());
        slices.halve();
        slices.halve();
        assert_eq!((parts(&slices), slices.length(0)), (vec![[i64::MAX - 2, 0, 0, 0, 0]], i64::MAX));
    }
}
