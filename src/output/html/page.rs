//! The data from which the page is drawn. It is private to the page's script, and may change.

use std::cmp::Reverse;

use serde::Serialize;
use serde_json::{Value, json};

use super::blocks::{MOST_ROWS, blocks};
use super::budget;
use super::findings::{findings, leading_step};
use super::names::{FAVOURED, Names};
use super::sections::sections;
use super::timeline::{self, TimelineData, causes};
use crate::analysis::gaps::{Gaps, GpuGaps, Transition};
use crate::analysis::summary::{ProcessRow, Summary, SummaryRow};
use crate::assess::explain::Explanation;
use crate::assess::report::{Digest, Distributions};
use crate::base::text::listed;
use crate::base::verdict::Status;
use crate::check::{Outcome, Report};
use crate::output::document::Block;
use crate::output::{Document, Printable};

pub(crate) struct Contents<'a> {
    /// What the user named.
    pub title: String,
    /// The options that narrow the report, as typed.
    pub narrowed_by: Vec<String>,
    pub digest: Digest,
    pub explanation: Explanation,
    pub warnings: &'a [String],
}

fn kernels(summary: &Summary, distributions: &Distributions, names: &mut Names) -> Value {
    let row = |SummaryRow { key, statistics: of, .. }: &SummaryRow<()>| {
        let times = [of.total_ns, of.min_ns, of.p50_ns, of.p99_ns, of.max_ns, of.stddev_ns.round() as i64];
        json!([names.number(&key.name), of.calls, times, distributions.bars(&key.name)])
    };
    budget::rows(summary.kernels.iter().map(row), budget::KERNELS)
}

fn idleness(gaps: &Gaps, names: &mut Names) -> Value {
    let mut rows: Vec<&GpuGaps> = gaps.gpus.unpacked.iter().collect();
    rows.sort_by_key(|row| Reverse(row.idleness.idle_ns));
    let gpu = |row: &&GpuGaps| {
        let of = &row.idleness;
        let lengths = (of.gap_count > 0).then_some([row.p50_gap_ns, row.p99_gap_ns, of.longest_gap_ns]);
        json!([
            gaps.label(row),
            of.span_ns,
            causes(of.causes_ns),
            of.gap_count,
            lengths,
            of.exposed_communication_ns,
            of.busy_ns
        ])
    };
    let transition = |Transition { before, after, tally }: &Transition| {
        json!({
            "before": names.number(before),
            "after": names.number(after),
            "gaps": tally.gaps,
            "duration": tally.idle_ns,
            "causes": causes(tally.causes_ns),
        })
    };
    json!({
        "total": gaps.total,
        "has_api_trace": gaps.has_api_trace,
        "for_calls": gaps.profiler.for_calls(),
        "kernels_only": gaps.kernels_only,
        "gpus": budget::rows(rows.iter().map(gpu), budget::GPUS),
        "transitions": {
            "rows": gaps.transitions.iter().map(transition).collect::<Value>(),
            "left_out": gaps.transition_count - gaps.transitions.len(),
        },
    })
}

fn checks(report: &Report) -> Value {
    let mut outcomes: Vec<&Outcome> = report.checks.iter().collect();
    outcomes.sort_by_key(|check| Reverse(check.status));
    let check = |check: &&Outcome| {
        json!({
            "status": check.status,
            "required": check.required,
            "id": budget::text(&check.id),
            "text": budget::text(&check.message),
            "details": check.detail_lines().iter().map(|line| budget::text(line)).collect::<Value>(),
        })
    };
    budget::rows(outcomes.iter().map(check), budget::CHECKS)
}

/// Each once, and without those that only repeat what a check of the page says.
fn new_warnings<'a>(warnings: &'a [String], report: &Report) -> Vec<&'a str> {
    let at_fault = report.checks.iter().filter(|check| check.status >= Status::Warn);
    let said: Vec<String> =
        at_fault.flat_map(|check| check.detail_lines().into_iter().chain([check.message.clone()])).collect();
    let mut new = Vec::new();
    for warning in warnings.iter().map(String::as_str) {
        let statement = warning.split(" (first: ").next().unwrap_or(warning);
        if !new.contains(&warning) && !said.iter().any(|text| text.contains(statement)) {
            new.push(warning);
        }
    }
    new
}

fn process(row: &ProcessRow) -> Value {
    let short = |text: &Option<String>| text.as_ref().map(|text| budget::clipped(text, 100));
    json!([row.rank, row.pass, row.pid, short(&row.hostname), short(&row.program), budget::text(&row.file)])
}

/// The summary's tables, but for the kernels and operators, which have sections of their own.
fn other_tables(summary: &mut Summary, gaps: &Gaps) -> Document {
    summary.kernels.clear();
    summary.categories.clear();
    summary.by_operator.operators.clear();
    let mut document = summary.document(MOST_ROWS);
    document.blocks.retain(|block| matches!(block, Block::Table(_)));
    document.table(gaps.python_table(MOST_ROWS));
    document
}

fn hardware(summary: &Summary) -> String {
    let models = summary.gpus.iter().filter_map(|gpu| match (&gpu.product, &gpu.architecture) {
        (Some(product), Some(architecture)) => Some(format!("{product} ({architecture})")),
        (product, architecture) => product.clone().or(architecture.clone()),
    });
    listed(models.collect::<std::collections::BTreeSet<_>>(), 3)
}

#[derive(Serialize)]
pub(super) struct Data {
    #[serde(flatten)]
    sections: Value,
    timeline: TimelineData,
    names: Value,
}

pub(super) fn data(contents: Contents) -> Data {
    let Contents { title, narrowed_by, digest, explanation, warnings } = contents;
    let (findings, sections) = (findings(&explanation, &digest.evidence.checks), sections(&digest));
    let Digest { evidence, gaps, distributions, timeline, .. } = digest;
    let (report, mut summary) = (evidence.checks, evidence.summary);
    // Names get their room in the order in which they are asked for.
    let names = &mut Names::default();
    for row in summary.kernels.iter().take(FAVOURED / 2) {
        _ = names.number(&row.key.name);
    }
    let sections = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "title": budget::clipped(&title, 200),
        "provenance": budget::text(&summary.provenance()),
        "hardware": budget::text(&hardware(&summary)),
        "narrowed_by": budget::text(&narrowed_by.join(" ")),
        "verdict": report.verdict,
        "headline": report.headline(),
        "findings": findings,
        "step": leading_step(&explanation).map(|step| json!({ "p50_ns": step.p50_ns, "steady": step.steady, "idle_share": step.idle_share })),
        "dispatches": summary.gpus.iter().map(|gpu| gpu.dispatches).sum::<u64>(),
        "kernel_total_ns": summary.kernel_total_ns,
        "top_gaps": timeline::top_gaps(&timeline, names),
        "idle": idleness(&gaps, names),
        "kernels": kernels(&summary, &distributions, names),
        "sections": sections.iter().map(|section| json!({ "id": section.id, "title": section.title, "leads": section.leads, "plot": section.plot, "blocks": blocks(&section.document, names) })).collect::<Value>(),
        "processes": budget::rows(summary.processes.iter().map(process), budget::PROCESSES),
        "tables": blocks(&other_tables(&mut summary, &gaps), names),
        "checks": checks(&report),
        "warnings": budget::rows(new_warnings(warnings, &report).iter().map(|warning| budget::text(warning).into()), budget::WARNINGS),
    });
    let taken = budget::size(&sections["sections"]).saturating_sub(budget::SECTIONS);
    let timeline = timeline::timeline(timeline, &gaps, taken, names);
    Data { sections, timeline, names: std::mem::take(names).finish() }
}
