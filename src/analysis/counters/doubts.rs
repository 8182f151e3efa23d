//! Why the counters that are shown may be wrong.

use regex::Regex;

use super::sheet::Sheet;
use super::{dead, waves};
use crate::check::{Options, Plan, Report, Status};
use crate::error::Result;
use crate::trace::ProcessTrace;
use crate::units::counted;

/// Dead counters, and counts that the launch shapes contradict.
pub(super) fn of_sheet(sheet: &Sheet, trace: &ProcessTrace, tests: &[dead::Tested]) -> Vec<String> {
    let dead = tests.iter().filter(|tested| tested.is_suspect());
    let (mut mismatches, mut first) = (0, None);
    waves::compare(sheet, &trace.dispatches, waves::Allowance::default(), |mismatch| {
        mismatches += 1;
        first.get_or_insert_with(|| mismatch.describe(sheet));
    });
    let waves = first.map(|first| {
        format!("the launch shape contradicts {} (first: {first})", counted(mismatches, "count"))
    });
    dead.map(|tested| tested.describe()).chain(waves).collect()
}

/// The checks that find the other faults: lost rows and instances, and sums that do not add up.
pub(super) fn plan(kernel: Option<&Regex>) -> Result<Plan> {
    let only = ["counter-rows", "counter-relations"].map(str::to_owned).to_vec();
    let mut plan = Plan::new(&Options { only, no_defaults: true, ..Options::default() })?;
    plan.rules.iter_mut().for_each(|rule| rule.kernel = kernel.cloned());
    Ok(plan)
}

pub(super) fn of_checks(report: Report) -> impl Iterator<Item = String> {
    report.checks.into_iter().filter(|check| check.status == Status::Fail).map(|check| check.message)
}
