//! Reads a run, a process at a time.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::comparable::Model;
use super::operators::OperatorPart;
use super::run::{Recording, Resources, Run, Timeline};
use super::shapes::ShapeTimes;
use super::steps::{InSteps, StepTimes, idle_ns_a_step, kernels_in_steps};
use crate::analysis::counters;
use crate::analysis::summary::{self, Section, Summary};
use crate::assess::{self, doubts};
use crate::base::durations::Statistics;
use crate::base::error::Result;
use crate::base::ordering::sort_nearly_sorted;
use crate::base::parallel;
use crate::base::verdict::Status;
use crate::check::{Figure, Plan, Report};
use crate::derive::filter::Selection;
use crate::derive::gaps::{Causes, Layout, Sweep};
use crate::derive::operations::Operation;
use crate::derive::operators::OperatorIndex;
use crate::derive::steps::{Steps, UNMATCHED_PATTERN};
use crate::derive::{Facts, Settings};
use crate::run::{Analysis, Job};
use crate::trace::{Counters, Dispatches, Name, ProcessRecords, Want};

/// What to keep of each run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub kernels_only: bool,
    /// Keep each duration, for the spread within the run.
    pub is_only_run: bool,
}

type Durations = Vec<(Arc<str>, Vec<f32>)>;

/// One process's part of a run.
#[derive(Serialize, Deserialize)]
pub(crate) struct Part {
    timelines: Vec<Timeline>,
    models: BTreeSet<Model>,
    resources: Vec<(Arc<str>, Resources)>,
    shapes: ShapeTimes,
    kernel_durations: Durations,
    copy_durations: Durations,
    operators: Vec<OperatorPart>,
    in_steps: Vec<(Arc<str>, InSteps)>,
    idle_before: Vec<f32>,
    recording: Recording,
}

fn in_order(records: &ProcessRecords, operations: impl Iterator<Item = Operation>) -> Vec<Operation> {
    let mut operations: Vec<_> = operations.collect();
    sort_nearly_sorted(&mut operations, |operation| operation.interval(records).start);
    operations
}

fn kept_dispatches<'a>(records: &'a ProcessRecords, selection: &'a Selection) -> impl Iterator<Item = usize> {
    records.dispatches.intervals().map(|(row, _)| row).filter(|row| selection.dispatch(*row))
}

fn named<T>(records: &ProcessRecords, by_name: FxHashMap<Name, T>) -> Vec<(Arc<str>, T)> {
    by_name.into_iter().map(|(name, value)| (records.names.shared(name), value)).collect()
}

fn durations(records: &ProcessRecords, operations: &[Operation]) -> Durations {
    let mut by_name: FxHashMap<Name, Vec<f32>> = FxHashMap::default();
    for operation in operations {
        by_name
            .entry(operation.name(records))
            .or_default()
            .push(operation.interval(records).duration() as f32);
    }
    named(records, by_name)
}

pub(super) fn keep_most(most: &mut Resources, other: impl IntoIterator<Item = Option<u32>>) {
    for (most, other) in most.iter_mut().zip(other) {
        *most = other.max(*most);
    }
}

fn resources(records: &ProcessRecords, selection: &Selection) -> Vec<(Arc<str>, Resources)> {
    let Dispatches { name, vgprs, accum_vgprs, sgprs, lds_bytes, scratch_bytes, .. } = &records.dispatches;
    let mut by_name: FxHashMap<Name, Resources> = FxHashMap::default();
    for row in kept_dispatches(records, selection) {
        let columns = [vgprs, accum_vgprs, sgprs, lds_bytes, scratch_bytes].into_iter();
        keep_most(by_name.entry(name.at(row)).or_default(), columns.map(|column| column.get(row)));
    }
    named(records, by_name)
}

/// What keeps a report from passing.
fn faults(report: &Report) -> Vec<String> {
    let faults = report.checks.iter().filter_map(|check| match check.status {
        Status::Fail => Some(format!("fails the check {}: {}", check.id, check.message)),
        Status::Skip if check.required => {
            Some(format!("has nothing for the check {}: {}", check.id, check.message))
        }
        _ => None,
    });
    faults.collect()
}

impl Scope {
    fn layout(&self) -> Layout {
        Layout { kernels_only: self.kernels_only, ..Layout::default() }
    }

    /// All that is compared of one run, from one reading of it. The caller names the run.
    pub fn measure<'a>(
        &'a self,
        plan: &'a Plan,
        settings: &Settings,
    ) -> Result<impl Analysis<Output = Run> + use<'a>> {
        let copies = (!self.kernels_only && settings.filter.kernel.is_none()).then_some(Section::Copies);
        let summary = summary::Options {
            sections: [Section::Kernels].into_iter().chain(copies).collect(),
            by: Vec::new(),
            // No quantile is compared, so no duration need be kept for one.
            approximate: true,
        };
        let counters = counters::Options { counted_only: true, ..Default::default() };
        let counters = assess::counters::checked(counters, settings)?;
        Ok((self, summary, plan, counters).then(|(mut run, summary, checks, counters), warnings| {
            run.faults = faults(&checks);
            if run.faults.is_empty() {
                warnings.extend(doubts::of_report(&checks, &[Figure::KernelTimes, Figure::IdleTime]));
            }
            add_tallies(&mut run, &summary);
            if run.recording.has_counters {
                run.counters
                    .extend(counters.rows.counters().map(|row| ((row.key.kernel, row.counter), row.mean)));
                warnings.extend(counters.doubts);
            }
            run
        }))
    }
}

impl Analysis for Scope {
    type Batches = ();
    type Partial = Part;
    type Merged = Run;
    type Output = Run;

    fn want(&self, job: &Job) -> Want {
        let registers = Dispatches::vgprs | Dispatches::accum_vgprs | Dispatches::sgprs;
        let memory = Dispatches::lds_bytes | Dispatches::scratch_bytes;
        self.layout().want()
            | Dispatches::shapes()
            | registers
            | memory
            | Counters::name
            | job.if_there(Steps::want() | OperatorIndex::want())
    }

    fn partial(&self, (): (), facts: &Facts, _: &Job) -> Result<Part> {
        let selection = facts.selection();
        let dispatches = kept_dispatches(facts, &selection).take_while(|_| self.is_only_run);
        let dispatches = in_order(facts, dispatches.map(Operation::dispatch));
        let copies = facts.copies.intervals().take_while(|_| self.is_only_run && !self.kernels_only);
        let copies = copies.map(|(row, _)| row).filter(|row| selection.copy(*row));
        let copies = in_order(facts, copies.map(Operation::copy));
        let mut part = Part {
            timelines: Vec::new(),
            models: BTreeSet::new(),
            resources: Vec::new(),
            shapes: ShapeTimes::default(),
            kernel_durations: Vec::new(),
            copy_durations: durations(facts, &copies),
            operators: OperatorPart::all_of(facts, self.is_only_run),
            in_steps: Vec::new(),
            idle_before: vec![0.0; dispatches.len()],
            recording: Recording {
                is_filtered: !facts.settings.filter.keeps_everything(),
                is_per_step: facts.settings.filter.steady,
                has_steps: false,
                is_replayed: facts.process.replayed,
                has_api_trace: facts.has_api_trace(),
                has_counters: facts.process.collected_counters || !facts.counters.is_empty(),
                lacks_axes: facts.dispatches.grid_x.is_recorded() && !facts.dispatches.grid_y.is_recorded(),
                rounds_lds: facts.process.guarantees.rounds_lds,
            },
        };
        let (mut shapes, mut used, mut kernel_durations) = Default::default();
        // The longest first.
        parallel::all(vec![
            Box::new(|| part.sweep(facts, self.layout(), &dispatches)),
            Box::new(|| _ = facts.steps()),
            Box::new(|| shapes = ShapeTimes::of(facts)),
            Box::new(|| used = resources(facts, &selection)),
            Box::new(|| kernel_durations = durations(facts, &dispatches)),
        ]);
        (part.shapes, part.resources, part.kernel_durations) = (shapes, used, kernel_durations);
        part.recording.has_steps = !facts.steps().gpus.is_empty();
        if self.is_only_run {
            part.in_steps = kernels_in_steps(facts);
        }
        Ok(part)
    }

    fn merge(&self, run: &mut Run, part: Part) {
        part.add_to(run);
    }

    fn finish(&self, run: Run, job: &Job, warnings: &mut Vec<String>) -> Result<Run> {
        if job.settings.step.is_some() && !run.recording.has_steps {
            warnings.push(UNMATCHED_PATTERN.to_owned());
        }
        Ok(run)
    }
}

impl Part {
    fn sweep(&mut self, records: &Facts, layout: Layout, dispatches: &[Operation]) {
        let (kernels_only, sweep) = (layout.kernels_only, Sweep::new([records.selection()], layout));
        for lane in sweep.lanes() {
            let (mut causes_ns, mut next) = (Causes::default(), 0);
            let totals = sweep.run(&lane, |gap| {
                causes_ns += gap.causes;
                // A gap before the copies that end a run goes to the last dispatch.
                while next + 1 < dispatches.len()
                    && dispatches[next].interval(records).start < gap.interval.end
                {
                    next += 1;
                }
                if let Some(idle) = self.idle_before.get_mut(next) {
                    *idle += gap.interval.duration() as f32;
                }
            });
            let Some(totals) = totals else { continue };
            let (has_kernels, pass) = (totals.dispatches > 0, records.process.pass);
            let (busy_ns, idle_ns) = (totals.busy_ns, totals.idle_ns);
            let steps = StepTimes::of(records, lane.agent_id, busy_ns + idle_ns, !dispatches.is_empty());
            let mut timeline = Timeline { pass, busy_ns, idle_ns, causes_ns, has_kernels, steps };
            if records.settings.filter.steady {
                let whole =
                    records.steps().on(lane.agent_id).filter(|_| !records.settings.filter.cuts_steps());
                timeline
                    .divide_by_steps(whole.map(|gpu| idle_ns_a_step(gpu, kernels_only.then_some(busy_ns))));
            }
            self.timelines.push(timeline);
            self.models.extend(records.agent(lane.agent_id).filter(|_| has_kernels).and_then(Model::of));
        }
    }

    fn add_to(self, run: &mut Run) {
        run.timelines.extend(self.timelines);
        run.models.extend(self.models);
        run.shapes.merge(self.shapes);
        run.idle_before.extend(self.idle_before);
        for (name, used) in self.resources {
            keep_most(run.resources.entry(name).or_default(), used);
        }
        for (tallies, durations) in
            [(&mut run.kernels, self.kernel_durations), (&mut run.copies, self.copy_durations)]
        {
            for (name, more) in durations {
                tallies.entry(name).or_default().durations.extend(more);
            }
        }
        for operator in self.operators {
            operator.add_to(run);
        }
        for (name, more) in self.in_steps {
            run.kernels.entry(name).or_default().in_steps.add(more);
        }
        let (all, own) = (&mut run.recording, self.recording);
        all.is_filtered |= own.is_filtered;
        all.is_per_step |= own.is_per_step;
        all.has_steps |= own.has_steps;
        all.has_api_trace |= own.has_api_trace;
        all.has_counters |= own.has_counters;
        all.lacks_axes |= own.lacks_axes;
        all.rounds_lds |= own.rounds_lds;
        all.is_replayed |= own.is_replayed;
    }
}

fn add_tallies(run: &mut Run, summary: &Summary) {
    let (divisor, tallying) = (run.pass_count() * run.steps_a_sum(), run.tallying());
    let tally = |statistics: &Statistics| tallying(statistics.calls, statistics.total_ns as f64);
    for row in &summary.kernels {
        run.kernels.entry(row.key.name.clone()).or_default().add(&tally(&row.statistics));
    }
    for row in &summary.copies {
        let copy = run.copies.entry(row.key.name.clone()).or_default();
        copy.add(&tally(&row.statistics));
        copy.bytes = row.details.bytes.map(|bytes| bytes as f64 / divisor);
    }
    for operator in run.operators.values_mut() {
        (operator.calls, operator.total_ns) = (operator.calls / divisor, operator.total_ns / divisor);
    }
    run.copies.retain(|_, copy| copy.calls > 0.0);
}
