//! Reads a run, a process at a time.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::comparable::Model;
use super::run::{Recording, Resources, Run, Tally, Timeline};
use crate::analysis::counters;
use crate::analysis::durations::Statistics;
use crate::analysis::filter::{Filter, Selection};
use crate::analysis::gaps::{self, Causes, Sweep};
use crate::analysis::launches::is_runtime;
use crate::analysis::summary::{self, Section, Split, Summary};
use crate::check::{Plan, Report, Status};
use crate::error::Result;
use crate::read::{Fold, Trace};
use crate::trace::{Counters, Dispatches, Interval, Name, ProcessTrace, Want};

/// What to keep of each run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub filter: Filter,
    pub kernels_only: bool,
    /// Keep each duration, for the spread within the run.
    pub is_only_run: bool,
}

type Durations = Vec<(Arc<str>, Vec<f32>)>;

/// One process's part of a run.
struct Part {
    summary: summary::Partial,
    timelines: Vec<Timeline>,
    models: BTreeSet<Model>,
    resources: Vec<(Arc<str>, Resources)>,
    kernel_durations: Durations,
    copy_durations: Durations,
    idle_before: Vec<f32>,
    recording: Recording,
}

fn in_order(operations: impl Iterator<Item = (usize, Interval)>) -> Vec<(usize, Interval)> {
    let mut operations: Vec<_> = operations.collect();
    operations.sort_by_key(|(_, interval)| interval.start);
    operations
}

fn kept_dispatches<'a>(
    trace: &'a ProcessTrace,
    selection: &'a Selection,
) -> impl Iterator<Item = (usize, Interval)> {
    trace.dispatches.intervals().filter(|(row, _)| selection.dispatch(*row))
}

fn named<T>(trace: &ProcessTrace, by_name: FxHashMap<Name, T>) -> Vec<(Arc<str>, T)> {
    by_name.into_iter().map(|(name, value)| (trace.names.shared(name), value)).collect()
}

fn durations(
    trace: &ProcessTrace,
    operations: &[(usize, Interval)],
    name: impl Fn(usize) -> Name,
) -> Durations {
    let mut by_name: FxHashMap<Name, Vec<f32>> = FxHashMap::default();
    for (row, interval) in operations {
        by_name.entry(name(*row)).or_default().push(interval.duration() as f32);
    }
    named(trace, by_name)
}

pub(super) fn keep_most(most: &mut Resources, other: Resources) {
    most.iter_mut().zip(other).for_each(|(most, other)| *most = other.max(*most));
}

fn resources(trace: &ProcessTrace, selection: &Selection) -> Vec<(Arc<str>, Resources)> {
    let Dispatches { name, vgprs, accum_vgprs, sgprs, lds_bytes, scratch_bytes, .. } = &trace.dispatches;
    let mut by_name: FxHashMap<Name, Resources> = FxHashMap::default();
    for (row, _) in kept_dispatches(trace, selection) {
        let used = [vgprs, accum_vgprs, sgprs, lds_bytes, scratch_bytes].map(|column| column.get(row));
        keep_most(by_name.entry(name.at(row)).or_default(), used);
    }
    named(trace, by_name)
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
    fn summary(&self) -> summary::Options {
        let copies = (!self.kernels_only && self.filter.kernel.is_none()).then_some(Section::Copies);
        summary::Options {
            sections: [Section::Kernels].into_iter().chain(copies).collect(),
            by: vec![Split::Shape],
            filter: self.filter.clone(),
            // No quantile is compared, so no duration need be kept for one.
            approximate: true,
        }
    }

    fn want(&self, gaps: &gaps::Options) -> Want {
        let registers = Dispatches::vgprs | Dispatches::accum_vgprs | Dispatches::sgprs;
        let memory = Dispatches::lds_bytes | Dispatches::scratch_bytes;
        self.summary().want() | gaps.want() | registers | memory | Counters::name
    }

    fn part(&self, trace: &ProcessTrace, gaps: &gaps::Options) -> Part {
        let selection = self.filter.select(trace);
        let dispatches = in_order(kept_dispatches(trace, &selection).take_while(|_| self.is_only_run));
        let copies = trace.copies.intervals().take_while(|_| self.is_only_run && !self.kernels_only);
        let copies = in_order(copies.filter(|(row, _)| selection.copy(*row)));
        let mut part = Part {
            summary: self.summary().partial(summary::State::default(), trace),
            timelines: Vec::new(),
            models: BTreeSet::new(),
            resources: resources(trace, &selection),
            kernel_durations: durations(trace, &dispatches, |row| trace.dispatches.name.at(row)),
            copy_durations: durations(trace, &copies, |row| trace.copies.name.at(row)),
            idle_before: vec![0.0; dispatches.len()],
            recording: Recording {
                is_filtered: !self.filter.keeps_everything(),
                is_replayed: trace.process.replayed,
                has_api_trace: trace.calls.domain.stored().iter().any(|domain| is_runtime(*domain)),
                has_counters: !trace.counters.is_empty(),
                lacks_axes: trace.dispatches.grid_x.is_recorded() && !trace.dispatches.grid_y.is_recorded(),
                is_csv: trace.process.format == "csv",
            },
        };
        part.sweep(trace, gaps, &dispatches);
        part
    }

    /// The run, and the reader's warnings.
    pub fn measure(&self, path: &Path, trace: &Trace, plan: &Plan) -> Result<(Run, Vec<String>)> {
        let gaps = gaps::Options {
            kernels_only: self.kernels_only,
            filter: self.filter.clone(),
            ..Default::default()
        };
        let mut run = Run { path: path.display().to_string(), ..Run::default() };
        let mut merger = summary::Merger::default();
        let (checks, read) = plan.run_beside(
            trace,
            self.want(&gaps),
            |_| {},
            |process| self.part(process, &gaps),
            |part| merger.add(part.add_to(&mut run)),
        )?;
        run.faults = faults(&checks);
        add_tallies(&mut run, &merger.finish(&self.summary())?.0);
        let mut warnings = read.sentences();
        if run.recording.has_counters {
            let options = counters::Options { filter: self.filter.clone(), ..Default::default() };
            let (report, _) = counters::analyze(trace, &options)?;
            run.counters
                .extend(report.counters.into_iter().map(|row| ((row.key.kernel, row.counter), row.mean)));
            warnings.extend(report.doubts);
        }
        Ok((run, warnings))
    }
}

impl Part {
    fn sweep(&mut self, trace: &ProcessTrace, options: &gaps::Options, dispatches: &[(usize, Interval)]) {
        let sweep = Sweep::new([trace], options);
        for lane in sweep.lanes() {
            let (mut causes_ns, mut next) = (Causes::default(), 0);
            let totals = sweep.run(&lane, |gap| {
                causes_ns += gap.causes;
                // A gap before the copies that end a run goes to the last dispatch.
                while next + 1 < dispatches.len() && dispatches[next].1.start < gap.interval.end {
                    next += 1;
                }
                if let Some(idle) = self.idle_before.get_mut(next) {
                    *idle += gap.interval.duration() as f32;
                }
            });
            let Some(totals) = totals else { continue };
            let (has_kernels, pass) = (totals.dispatches > 0, trace.process.pass);
            self.timelines.push(Timeline {
                pass,
                busy_ns: totals.busy_ns,
                idle_ns: totals.idle_ns,
                causes_ns,
                has_kernels,
            });
            self.models.extend(trace.agent(lane.agent_id).filter(|_| has_kernels).and_then(Model::of));
        }
    }

    /// Hands back what the summary's own merger takes.
    fn add_to(self, run: &mut Run) -> summary::Partial {
        run.timelines.extend(self.timelines);
        run.models.extend(self.models);
        run.idle_before.extend(self.idle_before);
        for (name, used) in self.resources {
            keep_most(run.resources.entry(name).or_default(), used);
        }
        for (tallies, durations) in
            [(&mut run.kernels, self.kernel_durations), (&mut run.copies, self.copy_durations)]
        {
            durations
                .into_iter()
                .for_each(|(name, more)| tallies.entry(name).or_default().durations.extend(more));
        }
        let (all, own) = (&mut run.recording, self.recording);
        all.is_filtered |= own.is_filtered;
        all.has_api_trace |= own.has_api_trace;
        all.has_counters |= own.has_counters;
        all.lacks_axes |= own.lacks_axes;
        all.is_csv |= own.is_csv;
        all.is_replayed |= own.is_replayed;
        self.summary
    }
}

fn add_tallies(run: &mut Run, summary: &Summary) {
    // Each counter pass repeats the whole program.
    let passes = run.pass_count();
    let tally = |statistics: &Statistics| Tally {
        calls: statistics.calls as f64 / passes,
        total_ns: statistics.total_ns as f64 / passes,
        squared_deviations: statistics.stddev_ns.powi(2) * (statistics.calls as f64 - 1.0) / passes,
        ..Tally::default()
    };
    for row in &summary.kernels {
        let tally = tally(&row.statistics);
        run.kernels.entry(row.key.name.clone()).or_default().add(&tally);
        if let Some(shape) = row.key.shape {
            run.shapes.entry(row.key.name.clone()).or_default().push((shape, tally));
        }
    }
    for row in &summary.copies {
        let copy = run.copies.entry(row.key.name.clone()).or_default();
        copy.add(&tally(&row.statistics));
        copy.bytes = row.details.bytes.map(|bytes| bytes as f64 / passes);
    }
    run.copies.retain(|_, copy| copy.calls > 0.0);
}
