//! The gate. A figure fails if it grew by more than the threshold, and noise does not explain
//! that it grew.

use std::sync::LazyLock;

use regex::Regex;

use super::changes::matters;
use super::result::{Changes, Judgement, TimeChange, Total, WorkRow};
use crate::analysis::gaps;
use crate::check::Verdict;

/// A span this far beyond the threshold never passes, however noisy the runs are.
const GLARING_EXCESS: f64 = 0.10;

/// So that a change of exactly the threshold is not above it by a rounding error.
const ROUNDING: f64 = 1e-9;

static COMMUNICATION: LazyLock<Regex> = LazyLock::new(|| gaps::Options::default().communication);

/// `growth` is the relative change that is held against the threshold.
fn judge_figure(time: &mut TimeChange, growth: Option<f64>, threshold: f64) {
    time.gate = Some(match growth.is_some_and(|growth| growth > threshold + ROUNDING) {
        false => Judgement::Pass,
        true if time.estimate.stands_out() => Judgement::Fail,
        true => Judgement::Unsure,
    });
}

fn smaller(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    Some(a?.min(b?))
}

/// Marks each figure that the gate judges.
pub(super) fn judge(changes: &mut Changes, threshold: f64, min_share: f64, has_repeats: bool) -> Verdict {
    let mean_span = changes.total(Total::MeanSpan).or(changes.total(Total::Span));
    let span_growth = mean_span.and_then(|span| span.effect.change);
    for row in &mut changes.totals {
        let growth = match row.name {
            Total::Span | Total::KernelTime => row.time.effect.change,
            // Idle time that only takes the place of faster kernels is no loss.
            Total::Idle => smaller(row.time.contribution, span_growth),
            _ => continue,
        };
        judge_figure(&mut row.time, growth, threshold);
    }
    let sides = |time: &TimeChange| [time.estimate.base, time.estimate.new];
    let wholes = changes.total(Total::KernelTime).map(sides).unwrap_or_default();
    // A collective's time is mostly a wait for other ranks, and only repeats show how that varies.
    let is_judged = |row: &&mut WorkRow| {
        matters(sides(&row.time), wholes, min_share) && (has_repeats || !COMMUNICATION.is_match(&row.name))
    };
    for row in changes.kernels.iter_mut().filter(is_judged) {
        // Work that moves between kernels, or into fewer and longer calls, shows in the totals.
        let growth = smaller(row.time.effect.change, row.change_per_call);
        judge_figure(&mut row.time, growth, threshold);
    }
    verdict(changes, threshold)
}

fn verdict(changes: &Changes, threshold: f64) -> Verdict {
    let mut figures =
        changes.totals.iter().map(|row| &row.time).chain(changes.kernels.iter().map(|row| &row.time));
    let is_suspect = |span: &TimeChange| {
        span.gate == Some(Judgement::Unsure)
            && (span.estimate.probably_rose() || span.effect.change > Some(threshold + GLARING_EXCESS))
    };
    if figures.any(|time| time.gate == Some(Judgement::Fail)) {
        Verdict::Fail
    } else if changes.total(Total::Span).is_some_and(is_suspect) {
        Verdict::Inconclusive
    } else {
        Verdict::Pass
    }
}
