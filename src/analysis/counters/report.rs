//! The analysis behind `rocvet counters`: each process's part, and how they merge.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::doubts::{self, Doubt, Doubts};
use super::facts::{METRICS, Metric, plain_name};
use super::grouping::{CounterReader, grouped};
use super::groups::{By, Group};
use super::merging::Groups;
use super::metrics::{self, Lack};
use super::occupancy::{self, OccupancyRow};
use super::result::CounterReport;
use super::rows::{MetricRow, Rows};
use super::series::{self, SeriesRow};
use super::sheet::{Column, DURATION, Gpu, Sheet};
use super::{dead, passes, relations, second_opinion, waves};
use crate::base::error::Result;
use crate::base::packed::Packed;
use crate::base::shorten::pattern::NamePattern;
use crate::base::shorten::shorten;
use crate::base::text::listed;
use crate::base::units::Share;
use crate::derive::Facts;
use crate::run::{Analysis, Job};
use crate::trace::{Samples, Want};

const ALL_ZERO: &str = "every value of every counter is 0";

/// The one metric that needs no counters.
pub(crate) const THEORETICAL_OCCUPANCY: &str = "theoretical_occupancy";

pub(crate) fn metric_names() -> impl Iterator<Item = &'static str> {
    METRICS.iter().map(|metric| metric.name.as_str()).chain([THEORETICAL_OCCUPANCY])
}

/// The default gives every counter and metric, for each kernel.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub by: By,
    /// The counters to list. Metrics still use the others.
    pub counters: Option<NamePattern>,
    /// All if empty.
    pub metrics: Vec<String>,
    /// Pass over a process that has neither counters nor series, although its occupancy is known.
    pub counted_only: bool,
}

impl Options {
    fn chosen_metrics(&self) -> Vec<&'static Metric> {
        METRICS.iter().filter(|metric| self.wants(&metric.name)).collect()
    }

    pub(super) fn wants(&self, metric: &str) -> bool {
        self.metrics.is_empty() || self.metrics.iter().any(|name| name == metric)
    }
}

/// What one process contributes.
#[derive(Serialize, Deserialize)]
pub(crate) struct Partial {
    groups: Packed<Group>,
    rank: u32,
    lacks: Vec<(usize, Lack)>,
    /// Kept for the join, if the process is one pass of several.
    sheet: Option<Sheet>,
    pass: Option<u32>,
    /// How many runs a replayed process shows.
    replays: u32,
    label: String,
    doubts: Vec<Doubt>,
    unusable: BTreeSet<String>,
    /// Whether any counter is above 0, if there are counters.
    has_moved: Option<bool>,
    gpus: Vec<Gpu>,
    occupancy: Vec<OccupancyRow>,
    samples: Vec<SeriesRow>,
}

/// Marks the values that the sheet's other columns contradict. Passes are vetted once they are joined.
fn vet(sheet: &mut Sheet, unusable: &mut BTreeSet<String>) -> Vec<Doubt> {
    relations::mark(sheet);
    let doubts = second_opinion::mark(sheet);
    let faulty = sheet.columns.iter().filter(|column| column.marks.iter().any(|mark| mark.withholds));
    unusable.extend(faulty.map(Column::source).filter(|name| *name != DURATION).map(str::to_owned));
    doubts
}

fn partial(records: &Facts, options: &Options, metrics: &[&'static Metric]) -> Partial {
    let (selection, pass) = (records.selection(), records.process.pass);
    let keeps = |row| selection.dispatch(row);
    let inputs =
        metrics.iter().flat_map(|metric| metric.inputs()).chain(dead::inputs()).chain(waves::inputs());
    let inputs = inputs.chain(relations::inputs()).collect();
    let moved = dead::moved(records);
    let mut sheet = metrics::sheet(records, keeps, &inputs);
    // A counter is not dead because the chosen kernels left it at 0.
    let tests = if records.settings.filter.keeps_everything() {
        dead::test(&sheet, &moved)
    } else {
        dead::test(&metrics::sheet(records, |_| true, &inputs), &moved)
    };
    dead::mark(&mut sheet, &tests);
    let (mut doubts, mut unusable) = (doubts::of_sheet(&sheet, records, &tests), BTreeSet::new());
    if pass.is_none() {
        doubts.extend(vet(&mut sheet, &mut unusable));
    }
    let is_listed = |name: &str| options.counters.as_ref().is_none_or(|pattern| pattern.is_match(name));
    let counters = CounterReader::new(records, is_listed);
    let (groups, lacks) =
        grouped(&sheet, options.by, Some(&counters), if pass.is_none() { metrics } else { &[] });
    let samples = series::of_process(records, |row| {
        selection.gpu(records.samples.agent_id.at(row))
            && selection.starts_in_window(records.samples.start_ns.at(row))
    });
    let fault = |row: &SeriesRow| {
        Some(Doubt { kind: format!("{} of agent {:?}", row.series, row.agent_id), text: row.fault()? })
    };
    doubts.extend(samples.iter().filter_map(fault));
    Partial {
        groups,
        rank: sheet.rank,
        lacks,
        pass,
        replays: records.counter_catalogue.iter().filter_map(|info| info.replay).max().unwrap_or(1),
        label: records.process.label(),
        doubts,
        unusable,
        has_moved: (!records.counters.is_empty()).then_some(!moved.is_empty()),
        gpus: sheet.gpus.clone(),
        occupancy: if options.wants(THEORETICAL_OCCUPANCY) {
            occupancy::of_process(records, keeps)
        } else {
            Vec::new()
        },
        samples,
        sheet: pass.map(|_| sheet),
    }
}

#[derive(Default)]
pub(crate) struct Merged {
    groups: Groups,
    lacks: Vec<(usize, Lack)>,
    sheets: Vec<Sheet>,
    replays: u32,
    /// By pass.
    occupancy: BTreeMap<Option<u32>, Vec<OccupancyRow>>,
    samples: Vec<SeriesRow>,
    doubts: Doubts,
    unusable: BTreeSet<String>,
    has_moved: Option<bool>,
    gpus: Vec<Gpu>,
}

/// The counters and metrics of a capture. A capture without counters gives empty lists.
impl Analysis for Options {
    type Batches = ();
    type Partial = Option<Partial>;
    type Merged = Merged;
    type Output = CounterReport;

    fn want(&self, _: &Job) -> Want {
        Self::columns()
    }

    fn partial(&self, (): (), facts: &Facts, _: &Job) -> Result<Option<Partial>> {
        Ok(self.part(facts))
    }

    fn merge(&self, merged: &mut Merged, partial: Option<Partial>) {
        let Some(part) = partial else { return };
        merged.groups.add(self.by, part.rank, part.groups);
        merged.replays = merged.replays.max(part.replays);
        merged.lacks.extend(part.lacks);
        merged.sheets.extend(part.sheet);
        merged.occupancy.entry(part.pass).or_default().extend(part.occupancy);
        merged.samples.extend(part.samples);
        merged.doubts.add(&part.label, part.doubts);
        merged.unusable.extend(part.unusable);
        merged.has_moved = merged.has_moved.max(part.has_moved);
        for gpu in part.gpus {
            let kind = |gpu: &Gpu| (gpu.architecture.clone(), gpu.hardware.cu_count);
            if merged.gpus.iter().all(|known| kind(known) != kind(&gpu)) {
                merged.gpus.push(gpu);
            }
        }
    }

    fn finish(&self, merged: Merged, job: &Job, _: &mut Vec<String>) -> Result<CounterReport> {
        Ok(self.report(merged, job.capture.extent().processes == 1, !job.settings.filter.keeps_everything()))
    }
}

impl Options {
    /// What must be read for [`Self::part`].
    pub fn columns() -> Want {
        waves::want() | occupancy::want() | Samples::ALL
    }

    pub fn part(&self, facts: &Facts) -> Option<Partial> {
        let is_passed_over = self.counted_only && facts.counters.is_empty() && facts.samples.is_empty();
        (!is_passed_over).then(|| partial(facts, self, &self.chosen_metrics()))
    }

    /// The metrics of every process's [`Self::part`], for a caller that reads the processes itself.
    pub fn metrics_of(&self, parts: Vec<Option<Partial>>) -> Vec<MetricRow> {
        let mut merged = Merged::default();
        for part in parts {
            self.merge(&mut merged, part);
        }
        self.report(merged, false, false).rows.metrics().collect()
    }

    fn report(&self, merged: Merged, is_one_process: bool, is_filtered: bool) -> CounterReport {
        let Merged {
            mut groups,
            mut lacks,
            sheets,
            replays,
            occupancy,
            samples,
            mut doubts,
            mut unusable,
            has_moved,
            gpus,
        } = merged;
        let (metrics, joined) = (self.chosen_metrics(), passes::join(sheets));
        for mut sheet in joined.sheets {
            doubts.add(&format!("rank {}", sheet.rank), vet(&mut sheet, &mut unusable));
            let (more_groups, more_lacks) = grouped(&sheet, self.by, None, &metrics);
            groups.add(self.by, sheet.rank, more_groups);
            lacks.extend(more_lacks);
        }
        let mut report = CounterReport {
            passes: joined.passes.max(replays as usize),
            doubts: doubts.sentences(is_one_process),
            unusable,
            gpus,
            pass_differences: joined.differences,
            samples,
            chose_metrics: !self.metrics.is_empty(),
            chose_counters: self.counters.is_some(),
            is_filtered,
            ..CounterReport::default()
        };
        let (groups, is_all_zero) = (groups.in_order(), has_moved == Some(false));
        if is_all_zero {
            report.doubts.insert(0, ALL_ZERO.to_owned());
            let found =
                BTreeSet::from_iter(groups.iter().flat_map(|group| group.metrics).map(|sums| sums.metric));
            lacks.extend(
                found.into_iter().map(|metric| (metric, Lack::withheld(format!(", since {ALL_ZERO}")))),
            );
        }
        let believed = if is_all_zero { Vec::new() } else { metrics.clone() };
        let impossible = report.set_rows(Rows { groups, metrics: believed, occupancy: Vec::new() });
        if is_all_zero {
            report
                .unusable
                .extend(report.contents.counters.iter().map(|counter| plain_name(counter).to_owned()));
        }
        for (position, metric) in metrics.iter().enumerate() {
            lacks.extend(impossible.get(metric.name.as_str()).map(|values| (position, withheld(values))));
        }
        // Every pass runs the same kernels, so one speaks for all.
        report.add_occupancy(occupancy.into_values().find(|rows| !rows.is_empty()).unwrap_or_default());
        report.add_lacks(lacks, &metrics, self);
        report.add_collections();
        if self.by == By::Kernel {
            report.add_mean_occupancy();
        }
        report
    }
}

fn withheld(values: &[(Arc<str>, f64)]) -> Lack {
    let values =
        values.iter().map(|(kernel, value)| format!("{} for {}", Share(*value), shorten(kernel, 32)));
    Lack::withheld(format!(" where the counters give the impossible: {}", listed(values, 2)))
}
