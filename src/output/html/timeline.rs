//! The timeline as the page holds it: columns of small numbers, counted from each lane's origin,
//! since JavaScript's numbers are exact only up to 2^53.

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::budget;
use super::names::Names;
use crate::analysis::gaps::Gaps;
use crate::assess::report::{Detail, EXCLUDED, Lane, NotBusy, Slices, Span, Timeline};
use crate::base::units::Nanos;
use crate::derive::gaps::Causes;
use crate::derive::intervals::Union;
use crate::trace::Interval;

/// Slices are not joined beyond this.
const FEWEST_SLICES: usize = 32;

// These hold up to millions of numbers, each of which would take 72 bytes in a `Value`.
#[derive(Serialize)]
struct SliceColumns {
    width: i64,
    idle: Vec<Vec<i64>>,
    longest: Vec<usize>,
    operations: Vec<usize>,
}

#[derive(Serialize)]
struct TrackColumns<'a> {
    label: &'a str,
    step: Vec<i64>,
    duration: Vec<i64>,
    name: Vec<usize>,
}

#[derive(Serialize)]
struct GapColumns {
    step: Vec<i64>,
    idle: Vec<Vec<i64>>,
}

#[derive(Serialize)]
struct LaneData<'a> {
    span: [i64; 2],
    exact: Vec<[i64; 2]>,
    tracks: Vec<TrackColumns<'a>>,
    gaps: GapColumns,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    whole: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    slices: Option<SliceColumns>,
}

#[derive(Serialize)]
pub(super) struct TimelineData {
    lanes: Vec<Box<RawValue>>,
    #[serde(flatten)]
    rest: Value,
}

pub(super) fn causes(Causes { host, launch, queued, unknown }: Causes) -> [i64; 4] {
    [host, launch, queued, unknown]
}

/// Each start as the time since the end before it, which takes the fewest digits.
fn steps(times: impl Iterator<Item = Interval>, origin: i64) -> Vec<i64> {
    times.scan(origin, |previous, time| Some(time.start - std::mem::replace(previous, time.end))).collect()
}

/// Idle time in thousandths of its slice, rounded so that the parts add up to the rounded total.
fn thousandths<const N: usize>(idle_ns: [i64; N], length: i64) -> [i64; N] {
    let (mut sum, mut given) = (0, 0);
    idle_ns.map(|part| {
        sum += part;
        let total = (sum as f64 * 1000.0 / length.max(1) as f64).round() as i64;
        total - std::mem::replace(&mut given, total)
    })
}

/// One array for each cause, which is empty if the cause never occurs, and one more if time was excluded.
fn by_cause(rows: &[NotBusy]) -> Vec<Vec<i64>> {
    let column = |cause: usize| {
        if rows.iter().any(|row| row[cause] != 0) {
            rows.iter().map(|row| row[cause]).collect()
        } else {
            Vec::new()
        }
    };
    let mut columns: Vec<Vec<i64>> = (0..=EXCLUDED).map(column).collect();
    columns.pop_if(|excluded| excluded.is_empty());
    columns
}

fn slices(parts: &Slices, names: &mut Names) -> SliceColumns {
    let Slices { width_ns, slices, .. } = parts;
    let idle: Vec<_> =
        slices.iter().enumerate().map(|(at, slice)| thousandths(slice.idle_ns, parts.length(at))).collect();
    let longest = slices.iter().map(|slice| slice.longest.as_ref().map_or(0, |(_, name)| names.number(name)));
    SliceColumns {
        width: *width_ns,
        idle: by_cause(&idle),
        longest: longest.collect(),
        operations: slices.iter().map(|slice| slice.operations).collect(),
    }
}

/// A lane with some of its spans, and with its operations and gaps wherever `details` cover it.
fn lane<'a>(lane: &'a Lane, details: &[&Detail], more: &[&Span], names: &mut Names) -> LaneData<'a> {
    let mut spans: Vec<&Span> =
        details.iter().flat_map(|detail| &detail.spans).chain(more.iter().copied()).collect();
    spans.sort();
    spans.dedup();
    let mut gaps: Vec<_> = details.iter().flat_map(|detail| &detail.gaps).collect();
    gaps.sort_by_key(|(time, _)| *time);
    gaps.dedup_by_key(|(time, _)| *time);
    let track = |(position, label): (usize, &'a String)| {
        let spans = spans.iter().filter(|span| usize::from(span.track) == position);
        TrackColumns {
            label,
            step: steps(spans.clone().map(|span| span.time), lane.origin),
            duration: spans.clone().map(|span| span.time.duration()).collect(),
            name: spans.map(|span| names.number(&span.name)).collect(),
        }
    };
    let exact: Union = details.iter().map(|detail| detail.covers).collect();
    let relative = |time: &Interval| [time.start - lane.origin, time.end - lane.origin];
    LaneData {
        span: relative(&lane.span),
        exact: exact.parts().iter().map(relative).collect(),
        tracks: lane.tracks.iter().enumerate().map(track).collect(),
        gaps: GapColumns {
            step: steps(gaps.iter().map(|(time, _)| *time), lane.origin),
            idle: by_cause(&gaps.iter().map(|(_, parts)| *parts).collect::<Vec<_>>()),
        },
        whole: false,
        slices: None,
    }
}

fn whole<'a>(of: &'a Lane, names: &mut Names) -> Option<LaneData<'a>> {
    Some(LaneData { whole: true, ..lane(of, &[of.whole.as_ref()?], &[], names) })
}

/// With the surroundings of the first `windows` top gaps.
fn aggregated<'a>(of: &'a Lane, timeline: &Timeline, windows: usize, names: &mut Names) -> LaneData<'a> {
    let top = timeline.top_gaps.iter().take(windows);
    let Some(parts) = &of.slices else {
        let near = top.filter(|top| top.process_id == of.process_id).flat_map(|top| &top.on_host);
        return lane(of, &[], &near.chain(&of.longest).collect::<Vec<_>>(), names);
    };
    let details: Vec<&Detail> = top.filter(|top| top.is_in(of)).map(|top| &top.on_gpu).collect();
    let lane = lane(of, &details, &[], names);
    LaneData { slices: Some(slices(parts, names)), ..lane }
}

/// As JSON, and its bytes with the comma that follows it.
fn sized(lane: LaneData) -> (usize, Box<RawValue>) {
    let json = budget::json(&lane);
    (budget::size(&json), json)
}

/// Every lane in its aggregated form, coarsened until all fit.
fn all_aggregated(timeline: &mut Timeline, bytes: usize, names: &mut Names) -> Vec<(usize, Box<RawValue>)> {
    let mut windows = timeline.top_gaps.len();
    loop {
        let lanes: Vec<_> =
            timeline.lanes.iter().map(|lane| sized(aggregated(lane, timeline, windows, names))).collect();
        if lanes.iter().map(|(size, _)| size).sum::<usize>() <= bytes {
            return lanes;
        }
        let slices = timeline.lanes.iter_mut().filter_map(|lane| lane.slices.as_mut());
        if slices.filter(|parts| parts.slices.len() > FEWEST_SLICES).map(Slices::halve).count() == 0 {
            if windows == 0 {
                return lanes;
            }
            windows /= 2;
        }
    }
}

/// As many lanes as fit are whole: GPUs before hosts, and the first ranks first.
fn lanes(timeline: &mut Timeline, bytes: usize, names: &mut Names) -> Vec<Box<RawValue>> {
    let mut wholes: Vec<_> = timeline.lanes.iter().map(|lane| whole(lane, names).map(sized)).collect();
    let all: Option<usize> = wholes.iter().map(|whole| whole.as_ref().map(|(size, _)| size)).sum();
    if all.is_some_and(|all| all <= bytes) {
        return wholes.into_iter().flatten().map(|(_, lane)| lane).collect();
    }
    let mut lanes = all_aggregated(timeline, bytes, names);
    let mut used: usize = lanes.iter().map(|(size, _)| size).sum();
    let mut order: Vec<usize> = (0..lanes.len()).collect();
    order.sort_by_key(|at| !timeline.lanes[*at].is_gpu());
    for at in order {
        let Some(whole) = wholes[at].take() else { continue };
        let with_it = used - lanes[at].0 + whole.0;
        if with_it <= bytes {
            (lanes[at], used) = (whole, with_it);
        }
    }
    lanes.into_iter().map(|(_, lane)| lane).collect()
}

pub(super) fn top_gaps(timeline: &Timeline, names: &mut Names) -> Value {
    let placed = timeline.top_gaps.iter().filter_map(|top| {
        let (at, lane) = timeline.lanes.iter().enumerate().find(|(_, lane)| top.is_in(lane))?;
        Some(json!({
            "lane": at,
            "start": top.gap.start_ns - lane.origin,
            "duration": top.gap.duration_ns,
            "before": names.number(&top.gap.before),
            "after": names.number(&top.gap.after),
            "causes": causes(top.gap.causes_ns),
        }))
    });
    placed.collect()
}

/// `taken` is how much of the budget the sections have used.
pub(super) fn timeline(mut timeline: Timeline, gaps: &Gaps, taken: usize, names: &mut Names) -> TimelineData {
    let about = |lane: &Lane| {
        let is_row = |id: (_, _)| lane.is_gpu() && id == (Some(lane.process_id), lane.agent_id);
        let row = gaps.gpus.unpacked.iter().find(|row| is_row((row.process_id, row.agent_id)));
        let host =
            || if gaps.processes > 1 { format!("{} host", lane.process_label) } else { "Host".to_owned() };
        json!({
            "label": row.map_or_else(host, |row| gaps.label(row)),
            "process": lane.process_id,
            "idle_share": row.map(|row| row.idleness.idle_share),
            "rank": lane.rank,
            "origin": lane.own_origin.unwrap_or(lane.origin).to_string(),
            "count": lane.count,
        })
    };
    let about: Value = timeline.lanes.iter().map(about).collect();
    let lanes = lanes(&mut timeline, budget::TIMELINE.saturating_sub(taken + budget::size(&about)), names);
    let rest = json!({
        "about": about,
        "lanes_left_out": timeline.lanes_left_out,
        "lacks_tracks": timeline.lanes.iter().any(|lane| lane.lacks_tracks),
        "clocks": timeline.clocks,
        "alignment_error": timeline.alignment_error_ns.map(|ns| Nanos(ns).to_string()),
        // As text, which keeps every digit.
        "origin": timeline.lanes.first().filter(|_| timeline.clocks == 1 && timeline.alignment_error_ns.is_none()).map(|lane| lane.origin.to_string()),
    });
    TimelineData { lanes, rest }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounded_parts_never_exceed_their_slice() {
        // Each third is 333.3; the running totals round to 333, 667 and 1000.
        assert_eq!(thousandths([1, 1, 1, 0], 3), [333, 334, 333, 0]);
        // 0.5 and 999.5 would both round up.
        assert_eq!(thousandths([1, 0, 1999, 0], 2000), [1, 0, 999, 0]);
    }
}
