//! The ids of a dispatch are ones that the profiler can have given out.

use crate::base::error::Result;
use crate::base::text::counted;
use crate::base::verdict::Status;
use crate::check::faults::Faults;
use crate::check::{Builtin, Check, Figure, Finding, Offenders, Subject};
use crate::trace::{Calls, Cell, Column, Dispatches, Oddity, Want};

pub(crate) const BUILTIN: Builtin = Builtin {
    id: "valid-ids",
    is_default: true,
    on_dispatches: true,
    about: "Fails if a dispatch ran on an agent that is no GPU, or its dispatch, queue, kernel or correlation \
            id is not positive, or is blank although other dispatches have one. Ids that the format lacks are not judged, and 0 is valid in the formats before \
            rocprofv3.",
    settings: &[],
    build: |_| Ok(Box::new(ValidIds)),
};

const ADVICE: &str = "The profiler left these fields unset, or the file was edited.";

struct ValidIds;

/// Before it recorded streams, rocprofv3 could leave the id 0 when no API was traced.
fn may_lack_correlation(subject: &Subject) -> bool {
    !subject.process.guarantees.always_correlates
        && !subject.dispatches.stream_id.is_recorded()
        && !subject.has_api_trace()
}

fn below(subject: &Subject, ids: &Column<i64>, lowest: i64, what: &str) -> Offenders {
    let mut offenders = Offenders::default();
    let rows = ids.rows_below(lowest).filter_map(|row| Some((row, ids.get(row)?)));
    for (row, id) in rows.filter(|(row, _)| subject.includes(*row)) {
        offenders.add(|| format!("{} has {what} {id}", subject.describe_dispatch(row)));
    }
    offenders
}

/// The rows without an id that others have.
fn blank(subject: &Subject, ids: &Column<i64>) -> Offenders {
    let mut offenders = Offenders::default();
    let has_blanks =
        ids.stored_rows() < subject.dispatches.len() || ids.rows_below(i64::NULL + 1).next().is_some();
    if has_blanks && ids.is_recorded() {
        for row in subject.dispatch_rows().filter(|row| ids.get(*row).is_none()) {
            offenders.add(|| subject.describe_dispatch(row));
        }
    }
    offenders
}

fn off_gpu(subject: &Subject) -> Offenders {
    let mut offenders = Offenders::default();
    let runs = subject.dispatches.agent_id.runs();
    for (agent_id, rows) in runs.filter(|(agent_id, _)| !agent_id.is_null() && !subject.is_gpu(*agent_id)) {
        for row in rows.filter(|row| subject.includes(*row)) {
            offenders.add(|| format!("{} ran on agent {agent_id}", subject.describe_dispatch(row)));
        }
    }
    offenders
}

impl Check for ValidIds {
    fn undermines(&self) -> &'static [Figure] {
        &[Figure::Causes]
    }

    fn want(&self) -> Want {
        Dispatches::dispatch_id
            | Dispatches::name
            | Dispatches::agent_id
            | Dispatches::queue_id
            | Dispatches::stream_id
            | Dispatches::kernel_id
            | Dispatches::correlation_id
            | Calls::domain
    }

    fn judge(&self, subject: &Subject) -> Result<Finding> {
        let judged = subject.dispatch_rows().count();
        if judged == 0 {
            return Ok(subject.no_dispatches());
        }
        let (dispatches, lowest) =
            (&subject.dispatches, i64::from(subject.process.guarantees.numbers_from_one));
        let mut faults = Faults::default();
        for (ids, lowest, what) in [
            (&dispatches.dispatch_id, lowest, "dispatch id"),
            (&dispatches.queue_id, lowest, "queue id"),
            (&dispatches.kernel_id, lowest, "kernel id"),
            (
                &dispatches.correlation_id,
                if may_lack_correlation(subject) {
                    0
                } else {
                    lowest.max(i64::from(subject.process.guarantees.always_correlates))
                },
                "correlation id",
            ),
        ] {
            let offenders = below(subject, ids, lowest, what);
            faults.rows(Status::Fail, offenders, "dispatch", &format!("with an invalid {what}"), ADVICE);
        }
        // A counter file has other columns than the kernel trace that it adds to.
        if subject.process.guarantees.numbers_from_one
            && !subject.process.collected_counters
            && subject.oddities.get(Oddity::DispatchOnlyInCounters).is_none()
        {
            for (ids, what) in [
                (&dispatches.dispatch_id, "dispatch"),
                (&dispatches.queue_id, "queue"),
                (&dispatches.stream_id, "stream"),
                (&dispatches.kernel_id, "kernel"),
                (&dispatches.correlation_id, "correlation"),
            ] {
                faults.rows(
                    Status::Fail,
                    blank(subject, ids),
                    "dispatch",
                    &format!("without a {what} id"),
                    ADVICE,
                );
            }
        }
        faults.rows(Status::Fail, off_gpu(subject), "dispatch", "on an agent that is no GPU", ADVICE);
        Ok(faults.or(Finding::pass(format!("the ids of {} are valid", counted(judged, "dispatch")))))
    }
}
