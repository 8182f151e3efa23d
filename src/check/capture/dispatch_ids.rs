//! Each dispatch has an id of its own, and none is missing from the sequence.

use crate::base::error::Result;
use crate::base::text::counted;
use crate::base::verdict::Status;
use crate::check::faults::Faults;
use crate::check::{Builtin, Check, Figure, Finding, Offenders, Subject};
use crate::derive::pauses;
use crate::trace::{Counters, Dispatches, IdMap, Want};

pub(crate) const BUILTIN: Builtin = Builtin {
    id: "dispatch-ids",
    is_default: true,
    on_dispatches: true,
    about: "Fails if two dispatches share an id. Warns if a kernel trace skips ids, which shows lost \
            dispatches even without an API trace.",
    settings: &[],
    build: |_| Ok(Box::new(DispatchIds)),
};

struct DispatchIds;

impl Check for DispatchIds {
    fn undermines(&self) -> &'static [Figure] {
        &[Figure::KernelTimes, Figure::IdleTime]
    }

    fn want(&self) -> Want {
        Dispatches::dispatch_id | Dispatches::name | Counters::dispatch_row | pauses::want()
    }

    fn judge(&self, subject: &Subject) -> Result<Finding> {
        let (mut rows, mut repeats) = (IdMap::with_capacity(subject.dispatches.len()), Offenders::default());
        let (mut lowest, mut highest) = (i64::MAX, i64::MIN);
        for row in subject.dispatch_rows() {
            let Some(id) = subject.dispatches.dispatch_id.get(row) else { continue };
            (lowest, highest) = (lowest.min(id), highest.max(id));
            // Under kernel replay, each execution of a dispatch has its id.
            if !rows.insert(id, row as u32) && !subject.process.replays_kernels() {
                repeats.add(|| {
                    let first = rows.get(id).unwrap_or_default();
                    format!("{} is in rows {} and {}", subject.describe_dispatch(row), first + 1, row + 1)
                });
            }
        }
        if rows.len() == 0 {
            return Ok(Finding::skip("no dispatch has an id"));
        }
        let mut faults = Faults::default();
        let advice = "Records were written twice, or the files of several runs or processes were joined.";
        faults.rows(Status::Fail, repeats, "dispatch", "with an id that another has", advice);
        // Counter collection leaves out the kernels that its filters reject, and a pause those within it.
        let is_whole_trace = subject.process.guarantees.numbers_from_one
            && !subject.is_narrowed()
            && subject.counters.is_empty()
            && !subject.process.collected_counters
            && subject.pauses().parts().is_empty();
        let absent = highest.abs_diff(lowest).saturating_sub(rows.len() as u64 - 1);
        if is_whole_trace && absent > 0 {
            let first = (lowest..highest).filter(|id| rows.get(*id).is_none());
            faults.add(
                Finding::warn(format!("{} missing between {lowest} and {highest}", counted(absent, "id")))
                    .examples(first.take(1).map(|id| format!("the first missing id is {id}")))
                    .advice(
                        "The profiler numbers dispatches in sequence: these were lost or cut from the file.",
                    )
                    .figure("missing", absent)
                    .casting_doubt(),
            );
        }
        Ok(faults.or(Finding::pass(format!("no id is repeated in {}", counted(rows.len(), "dispatch")))))
    }
}
