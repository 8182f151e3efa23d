//! No record was written twice.

use super::skip_if_rounded;
use crate::base::error::Result;
use crate::base::text::counted;
use crate::base::verdict::Status;
use crate::check::faults::Faults;
use crate::check::{Builtin, Check, Figure, Finding, Offenders, Subject};
use crate::derive::launches::Launches;
use crate::derive::queues;
use crate::trace::{
    Allocations, Calls, Column, Copies, Counters, Dispatches, Interval, Markers, Name, Oddity, Want,
};

pub(crate) const BUILTIN: Builtin = Builtin {
    id: "duplicates",
    is_default: true,
    on_dispatches: false,
    about: "Fails if a dispatch, call, marker, copy or allocation is recorded twice, as when a buffer is flushed \
            again, or if GPU records are repeated as host regions. Records that only share a timestamp are not \
            duplicates. \
            Two rows of one counter in a CSV fail too. Unused event rows of an early \
            rocprofiler-systems file warn.",
    settings: &[],
    build: |_| Ok(Box::new(Duplicates)),
};

struct Duplicates;

/// One queue cannot run a kernel twice over the same nanoseconds; two queues can.
fn repeated_dispatches(subject: &Subject) -> Offenders {
    let (dispatches, mut repeats) = (&subject.dispatches, Offenders::default());
    let same = |times: &Column<i64>, a: &u32, b: &u32| times.at(*a as usize) == times.at(*b as usize);
    let coincide = |a: &u32, b: &u32| same(&dispatches.start_ns, a, b) && same(&dispatches.end_ns, a, b);
    for queue in subject.queues() {
        for rows in queue.rows.chunk_by(coincide).filter(|rows| rows.len() > 1) {
            let mut named: Vec<_> =
                rows.iter().map(|row| (dispatches.name.at(*row as usize), *row)).collect();
            named.sort_unstable();
            for pair in named.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
                let [first, again] = [0, 1].map(|side| pair[side].1 as usize);
                let describe = |row| subject.describe_dispatch(row);
                repeats.add(|| format!("{} has the queue and times of {}", describe(again), describe(first)));
            }
        }
    }
    repeats
}

/// Calls are too many to sort, and each has an id of its own.
fn repeated_calls(subject: &Subject) -> Offenders {
    let (calls, launches, mut repeats) = (&subject.calls, subject.launches(), Offenders::default());
    let key = |row| (calls.interval(row), calls.name.at(row), calls.thread_id.at(row));
    for (row, id) in calls.correlation_id.values().enumerate() {
        if let Some(first) = launches.carrier(id).filter(|first| *first != row && key(*first) == key(row)) {
            repeats
                .add(|| format!("{} repeats row {}", subject.describe("call", &calls.name, row), first + 1));
        }
    }
    repeats
}

/// The rows that equal another in time, name and `details`.
fn repeated<K: Ord>(
    subject: &Subject,
    (noun, names): (&str, &Column<Name>),
    timed: impl Iterator<Item = (usize, Interval)>,
    details: impl Fn(usize) -> K,
) -> Offenders {
    let mut rows: Vec<(usize, Interval)> = timed.collect();
    let order = |a: &(usize, Interval), b: &(usize, Interval)| {
        a.1.cmp(&b.1).then_with(|| (names.at(a.0), details(a.0)).cmp(&(names.at(b.0), details(b.0))))
    };
    rows.sort_by(order);
    let mut repeats = Offenders::default();
    for pair in rows.windows(2).filter(|pair| order(&pair[0], &pair[1]).is_eq()) {
        repeats.add(|| format!("{} repeats row {}", subject.describe(noun, names, pair[1].0), pair[0].0 + 1));
    }
    repeats
}

impl Check for Duplicates {
    fn undermines(&self) -> &'static [Figure] {
        &[Figure::KernelTimes, Figure::Copies, Figure::Bytes]
    }

    fn want(&self) -> Want {
        let dispatches = queues::want() | Dispatches::dispatch_id | Dispatches::name;
        Counters::dispatch_row
            | dispatches
            | Launches::want()
            | Calls::name
            | Markers::ALL
            | Copies::ALL
            | Allocations::ALL
    }

    fn judge(&self, subject: &Subject) -> Result<Finding> {
        if let Some(skip) = skip_if_rounded(subject) {
            return Ok(skip);
        }
        let (markers, copies, memory) = (&subject.markers, &subject.copies, &subject.allocations);
        let marker = |row| (markers.thread_id.at(row), markers.correlation_id.at(row));
        let copy = |row| {
            let copy = copies.row(row);
            (copy.agent_id, copy.dst_agent_id, copy.stream_id, copy.bytes, copy.correlation_id)
        };
        let allocation = |row| (memory.address.at(row), memory.thread_id.at(row), memory.queue_id.at(row));
        let mut faults = Faults::default();
        for (noun, repeats) in [
            ("dispatch", repeated_dispatches(subject)),
            ("call", repeated_calls(subject)),
            ("marker", repeated(subject, ("marker", &markers.name), markers.intervals(), marker)),
            ("copy", repeated(subject, ("copy", &copies.name), copies.intervals(), copy)),
            ("allocation", repeated(subject, ("allocation", &memory.name), memory.intervals(), allocation)),
        ] {
            let advice = "A buffer of records was written twice, so counts and totals are too high.";
            faults.rows(Status::Fail, repeats, noun, "recorded twice", advice);
        }
        let advice = "The file's own views count each of them twice; capture again with a later release.";
        faults.oddity(Status::Fail, subject, Oddity::MirroredRegion, advice);
        faults.oddity(
            Status::Fail,
            subject,
            Oddity::RepeatedCounter,
            "Rows were written twice, or files were joined.",
        );
        faults.oddity(Status::Warn, subject, Oddity::UnusedEvent, "Counts of rocpd_event rows are too high.");
        Ok(faults.or(match subject.timed_records() {
            0 => Finding::skip("there is no record to compare"),
            records => Finding::pass(format!("no duplicate was found in {}", counted(records, "record"))),
        }))
    }
}
