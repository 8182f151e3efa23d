//! The critical path as a lane of the timeline.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::analysis::critical_path::{Graph, Kind, Scope, Stretch};
use crate::trace::Interval;

/// About 300 kB, which the other lanes give up.
const MOST_STRETCHES: usize = 24_000;
/// In the order of the script's `PATH_KINDS`.
const KINDS: [Kind; 7] =
    [Kind::Kernel, Kind::Copy, Kind::Transfer, Kind::Host, Kind::Launch, Kind::Queued, Kind::Unknown];

/// The stretches themselves while they are few, and their sums in equal slices of time.
struct Lane {
    origin: i64,
    width: i64,
    stretches: Vec<Stretch>,
    /// The time of each kind and rank.
    slices: Vec<FxHashMap<(Kind, u32), i64>>,
}

impl Lane {
    fn new(extent: Interval) -> Self {
        let slices = MOST_STRETCHES / KINDS.len();
        let width = extent.duration() / slices as i64 + 1;
        Self {
            origin: extent.start,
            width,
            stretches: Vec::new(),
            slices: vec![FxHashMap::default(); slices],
        }
    }

    /// Takes stretches within the extent, in any order.
    #[inline]
    fn add(&mut self, stretch: Stretch) {
        if self.stretches.len() <= MOST_STRETCHES {
            self.stretches.push(stretch);
        }
        let (mut now, end) = (stretch.start_ns - self.origin, stretch.end_ns - self.origin);
        while now < end {
            let length = (end - now).min(self.width - now % self.width);
            *self.slices[(now / self.width) as usize].entry((stretch.kind, stretch.rank)).or_default() +=
                length;
            now += length;
        }
    }

    fn json(mut self) -> Option<Value> {
        if self.stretches.len() <= MOST_STRETCHES {
            self.stretches.sort_by_key(|stretch| stretch.start_ns);
            return json(&self.stretches, None);
        }
        let slices = self.slices.into_iter().zip(0..).filter(|(times, _)| !times.is_empty());
        let summed = slices.flat_map(|(times, slice)| of_slice(self.origin + slice * self.width, &times));
        json(&Vec::from_iter(summed), Some(self.width))
    }
}

/// One stretch for each kind, which is as long as all of that kind in the slice and has the rank with
/// most of it. So shares stay right, and only the order within a slice is lost.
fn of_slice(mut start_ns: i64, times: &FxHashMap<(Kind, u32), i64>) -> Vec<Stretch> {
    let of_kind = |kind: Kind| {
        let ranks = times.iter().filter(|((other, _), _)| *other == kind);
        let (_, rank) = ranks.clone().map(|((_, rank), time)| (*time, *rank)).max()?;
        let end_ns = start_ns + ranks.map(|(_, time)| time).sum::<i64>();
        Some(Stretch { rank, start_ns: std::mem::replace(&mut start_ns, end_ns), end_ns, kind })
    };
    KINDS.into_iter().filter_map(of_kind).collect()
}

pub(super) fn lane(graph: &Graph) -> Option<Value> {
    let mut lane = Lane::new(graph.extent(Scope::Span)?);
    graph.each_stretch(Scope::Span, |stretch| lane.add(stretch));
    lane.json()
}

/// `stretches` are in order of time. `width` is that of a slice, if they are sums.
fn json(stretches: &[Stretch], width: Option<i64>) -> Option<Value> {
    let origin = stretches.first()?.start_ns;
    let ends = [origin].into_iter().chain(stretches.iter().map(|stretch| stretch.end_ns));
    let column = |value: fn(&Stretch) -> Value| stretches.iter().map(value).collect::<Value>();
    Some(json!({
        // As text, which keeps every digit.
        "origin": origin.to_string(),
        "slice": width,
        "step": stretches.iter().zip(ends).map(|(stretch, previous)| stretch.start_ns - previous).collect::<Value>(),
        "duration": column(|stretch| (stretch.end_ns - stretch.start_ns).into()),
        "kind": column(|stretch| KINDS.iter().position(|kind| *kind == stretch.kind).into()),
        "rank": column(|stretch| stretch.rank.into()),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_path_is_summed_and_keeps_the_time_of_each_kind() {
        let pair = |number: i64| {
            let start_ns = 5 + 10 * number;
            let kernel = Stretch { rank: 1, start_ns, end_ns: start_ns + 7, kind: Kind::Kernel };
            [kernel, Stretch { start_ns: start_ns + 7, end_ns: start_ns + 10, kind: Kind::Queued, ..kernel }]
        };
        let mut lane = Lane::new(Interval { start: 5, end: 150_005 });
        (0..15_000).flat_map(pair).rev().for_each(|stretch| lane.add(stretch));
        let lane = lane.json().unwrap();
        let numbers = |key: &str| lane[key].as_array().unwrap().iter().map(|number| number.as_i64().unwrap());
        let mut totals = [0; KINDS.len()];
        for (kind, duration) in numbers("kind").zip(numbers("duration")) {
            totals[kind as usize] += duration;
        }
        assert_eq!(totals, [105_000, 0, 0, 0, 0, 45_000, 0]);
        assert!(numbers("step").count() <= MOST_STRETCHES && numbers("step").all(|step| step == 0));
    }
}
