//! Where each process's time begins. The format's times are microseconds that viewers parse as
//! doubles, which would round a raw timestamp; a distance from the first record is exact.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::read::Trace;
use crate::trace::{
    Allocations, Calls, Copies, Dispatches, Interval, Markers, ProcessTrace, Samples, UmEvents,
};

/// Processes further apart than an hour are taken to be on different clocks: CSV names no host,
/// and a host's clock starts again when it boots.
const SAME_CLOCK_NS: i64 = 3_600_000_000_000;

fn span(trace: &ProcessTrace) -> Option<Interval> {
    let readings = trace.samples.start_ns.stored().iter().filter_map(|time| Interval::new(*time, *time));
    (trace.dispatches.intervals().chain(trace.calls.intervals()).chain(trace.markers.intervals()))
        .chain(
            trace.copies.intervals().chain(trace.allocations.intervals()).chain(trace.um_events.intervals()),
        )
        .map(|(_, interval)| interval)
        .chain(readings)
        .reduce(Interval::hull)
}

/// By process id, the first timestamp on that process's clock.
pub(super) fn origins(trace: &Trace) -> Result<BTreeMap<u32, i64>> {
    let want = Dispatches::times()
        | Calls::times()
        | Markers::times()
        | Copies::times()
        | Allocations::times()
        | UmEvents::times()
        | Samples::start_ns;
    let mut spans = Vec::new();
    let measure =
        |trace: ProcessTrace| Ok((trace.process.hostname.clone(), span(&trace), trace.process.process_id));
    trace.map(want, measure, |span| {
        spans.push(span);
        Ok(())
    })?;
    spans.sort();
    let mut origins = BTreeMap::new();
    for of_host in spans.chunk_by(|a, b| a.0 == b.0) {
        let mut clock: Option<Interval> = None;
        for (_, span, process_id) in of_host {
            clock = span.map(|span| match clock {
                Some(clock) if span.start - clock.end <= SAME_CLOCK_NS => clock.hull(span),
                _ => span,
            });
            origins.insert(*process_id, clock.map_or(0, |clock| clock.start));
        }
    }
    Ok(origins)
}
