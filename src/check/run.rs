//! Runs a plan: every check on every process, in one reading of the capture.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::definition::{Evidence, Indexes, Subject};
use super::finding::{Finding, Status};
use super::plan::{Plan, Rule};
use super::report::{Outcome, Report, Whose};
use crate::error::Result;
use crate::parallel;
use crate::read::{Fold, Trace, Warnings};
use crate::trace::{Dispatches, ProcessTrace, Want};
use crate::units::counted;

#[derive(Serialize, Deserialize)]
enum Contribution {
    Finding(Box<Finding>),
    Evidence(Evidence),
}

/// One process's contribution to each rule.
#[derive(Serialize, Deserialize)]
struct Partial(Whose, Vec<Contribution>);

struct Checking<'a> {
    plan: &'a Plan,
    capture: &'a Trace,
}

impl Fold for Checking<'_> {
    type State = ();
    type Partial = Partial;

    fn want(&self) -> Want {
        let want = |rule: &Rule| rule.check.want() | Dispatches::name.when(rule.kernel.is_some());
        self.plan.rules.iter().fold(Want::NOTHING, |all, rule| all | want(rule))
    }

    fn finish(&self, (): (), trace: ProcessTrace) -> Result<Partial> {
        self.partial(&trace)
    }
}

impl Checking<'_> {
    fn partial(&self, trace: &ProcessTrace) -> Result<Partial> {
        let indexes = Indexes::default();
        let contribute = |rule: &Rule| {
            let kernels =
                rule.kernel.as_ref().map(|pattern| trace.names.classify(|name| pattern.is_match(name)));
            let subject = Subject { capture: self.capture, trace, kernels, indexes: &indexes };
            Ok(match rule.pooled {
                true => Contribution::Evidence(rule.check.gather(&subject)?),
                false => Contribution::Finding(Box::new(rule.check.judge(&subject)?)),
            })
        };
        Ok(Partial(Whose::from(trace), parallel::map(self.plan.rules.iter(), contribute)?))
    }
}

fn outcome_of_processes(rule: &Rule, mut findings: Vec<(&Whose, Finding)>) -> Outcome {
    rule.check.reconsider(&mut findings);
    // Each pass has counters of its own, so one that could be judged speaks for its rank.
    let judged = findings.iter().filter(|(whose, finding)| whose.is_pass && finding.status != Status::Skip);
    let judged: BTreeSet<u32> = judged.map(|(whose, _)| whose.rank).collect();
    findings.retain(|(whose, finding)| {
        !(whose.is_pass && finding.status == Status::Skip && judged.contains(&whose.rank))
    });
    let everyone: Vec<&Whose> = findings.iter().map(|(whose, _)| *whose).collect();
    let (launchers, ranks): (Vec<_>, Vec<_>) = findings
        .into_iter()
        .map(|(whose, finding)| (whose, rule.with_severity(finding)))
        .partition(|(whose, _)| rule.required && rule.on_dispatches && whose.is_no_rank_among(&everyone));
    let mut outcome = Outcome::of_processes(&rule.id, rule.required, ranks);
    if !launchers.is_empty() {
        outcome.message += &format!(" ({} left out)", counted(launchers.len(), "host-only process"));
    }
    outcome
}

impl Plan {
    pub fn run(&self, capture: &Trace) -> Result<(Report, Warnings)> {
        let mut partials = Vec::new();
        let warnings = capture.fold(&Checking { plan: self, capture }, |partial| {
            partials.push(partial);
            Ok(())
        })?;
        Ok((self.report(partials, capture)?, warnings))
    }

    /// Runs the checks and an analysis in one reading. The analysis is as for [`Trace::map`].
    /// `amend` may change each process before either sees it.
    pub fn run_beside<T: Send>(
        &self,
        capture: &Trace,
        want: Want,
        amend: impl Fn(&mut ProcessTrace) + Sync,
        work: impl Fn(&ProcessTrace) -> T + Sync,
        mut merge: impl FnMut(T) + Send,
    ) -> Result<(Report, Warnings)> {
        let (checking, mut partials) = (Checking { plan: self, capture }, Vec::new());
        let both = |mut trace| {
            amend(&mut trace);
            Ok(parallel::join(|| work(&trace), || checking.partial(&trace)))
        };
        let warnings = capture.map(want | checking.want(), both, |(result, partial)| {
            merge(result);
            partials.push(partial?);
            Ok(())
        })?;
        Ok((self.report(partials, capture)?, warnings))
    }

    fn report(&self, partials: Vec<Partial>, capture: &Trace) -> Result<Report> {
        let mut processes = Vec::new();
        let mut by_rule: Vec<Vec<Contribution>> = self.rules.iter().map(|_| Vec::new()).collect();
        for Partial(whose, contributions) in partials {
            processes.push(whose);
            by_rule.iter_mut().zip(contributions).for_each(|(all, contribution)| all.push(contribution));
        }
        let outcome = |(rule, contributions): (&Rule, Vec<Contribution>)| {
            let (mut findings, mut evidence) = (Vec::new(), Vec::new());
            for (whose, contribution) in processes.iter().zip(contributions) {
                match contribution {
                    Contribution::Finding(finding) => findings.push((whose, *finding)),
                    Contribution::Evidence(facts) => evidence.push(facts),
                }
            }
            Ok(match rule.pooled {
                true => Outcome::of_whole(
                    &rule.id,
                    rule.required,
                    rule.with_severity(rule.check.judge_all(evidence, capture)?),
                ),
                false => outcome_of_processes(rule, findings),
            })
        };
        let outcomes = self.rules.iter().zip(by_rule).map(outcome).collect::<Result<_>>()?;
        Ok(Report::new(outcomes))
    }
}
