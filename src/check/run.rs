//! Runs a plan: every check on every process, in one reading of the capture.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::definition::{Evidence, Subject};
use super::finding::Finding;
use super::plan::{Plan, Rule};
use super::report::{Outcome, Report, Whose};
use crate::error::Result;
use crate::parallel;
use crate::read::{Fold, Trace, Warnings};
use crate::trace::{Dispatches, ProcessTrace, Want};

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
        let launches = OnceLock::new();
        let contribute = |rule: &Rule| {
            let kernels =
                rule.kernel.as_ref().map(|pattern| trace.names.classify(|name| pattern.is_match(name)));
            let subject = Subject { capture: self.capture, trace: &trace, kernels, launches: &launches };
            Ok(match rule.pooled {
                true => Contribution::Evidence(rule.check.gather(&subject)?),
                false => Contribution::Finding(Box::new(rule.check.judge(&subject)?)),
            })
        };
        Ok(Partial(Whose::from(&trace.process), parallel::map(self.plan.rules.iter(), contribute)?))
    }
}

impl Plan {
    pub fn run(&self, capture: &Trace) -> Result<(Report, Warnings)> {
        let mut processes = Vec::new();
        let mut by_rule: Vec<Vec<Contribution>> = self.rules.iter().map(|_| Vec::new()).collect();
        let warnings = capture.fold(&Checking { plan: self, capture }, |Partial(whose, contributions)| {
            processes.push(whose);
            by_rule.iter_mut().zip(contributions).for_each(|(all, contribution)| all.push(contribution));
            Ok(())
        })?;
        let outcome = |(rule, contributions): (&Rule, Vec<Contribution>)| {
            let (mut findings, mut evidence) = (Vec::new(), Vec::new());
            for (whose, contribution) in processes.iter().zip(contributions) {
                match contribution {
                    Contribution::Finding(finding) => findings.push((whose, rule.with_severity(*finding))),
                    Contribution::Evidence(facts) => evidence.push(facts),
                }
            }
            Ok(match rule.pooled {
                true => Outcome::of_whole(
                    &rule.id,
                    rule.required,
                    rule.with_severity(rule.check.judge_all(evidence, capture)?),
                ),
                false => Outcome::of_processes(&rule.id, rule.required, findings),
            })
        };
        let outcomes = self.rules.iter().zip(by_rule).map(outcome).collect::<Result<_>>()?;
        Ok((Report::new(outcomes), warnings))
    }
}
