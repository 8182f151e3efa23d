//! What `rocvet counters` prints.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::facts::{METRICS, Metric, Unit};
use super::groups::{Key, Origin};
use super::metrics::{self, Lack};
use super::occupancy::{Demand, OccupancyRow};
use super::plan::Collection;
use super::report::{Options, THEORETICAL_OCCUPANCY};
use super::rows::{MetricRow, Rows};
use super::series::SeriesRow;
use super::sheet::Gpu;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Unavailable {
    pub metric: &'static str,
    #[serde(flatten)]
    pub lack: Lack,
}

/// What occurs in the rows. The names are those from before any cut.
#[derive(Default)]
pub(crate) struct Contents {
    pub counters: FxHashSet<Arc<str>>,
    /// Those that come from counters.
    pub metrics: FxHashSet<&'static str>,
    pub counter_rows: usize,
    /// The kernels that have counters.
    pub counted_kernels: FxHashSet<Arc<str>>,
    /// The place of each kernel, in order of appearance.
    kernel_order: FxHashMap<Arc<str>, usize>,
}

/// For each metric, the kernels and values that are physically impossible.
pub(super) type Impossible = BTreeMap<&'static str, Vec<(Arc<str>, f64)>>;

/// Rows are in order of their kernel's time, longest first, or of its work-items if there are no
/// times. Dispatches are in their own order.
#[derive(Default, Serialize)]
pub(crate) struct CounterReport {
    /// Those with counters, counting each once however many passes ran it.
    pub dispatches: u64,
    pub passes: usize,
    /// Why the counters may be wrong.
    pub doubts: Vec<String>,
    pub pass_differences: Vec<String>,
    #[serde(flatten)]
    pub rows: Rows,
    #[serde(skip)]
    pub contents: Contents,
    pub unavailable: Vec<Unavailable>,
    /// For each architecture, the run that gives the metrics whose counters are missing.
    pub collect: Vec<Collection>,
    /// The plain names of the counters that are dead or impossible in some dispatch.
    pub unusable: BTreeSet<String>,
    /// One of each kind that ran a profiled dispatch.
    #[serde(skip)]
    pub gpus: Vec<Gpu>,
    pub occupancy: Vec<OccupancyRow>,
    pub samples: Vec<SeriesRow>,
    /// Whether the user named the metrics.
    #[serde(skip)]
    pub chose_metrics: bool,
    #[serde(skip)]
    pub chose_counters: bool,
    #[serde(skip)]
    pub is_filtered: bool,
    /// Whether [`Self::keep_top`] left something out.
    #[serde(skip)]
    pub is_cut: bool,
}

impl CounterReport {
    /// Takes all that is needed from the rows in one pass.
    pub(super) fn set_rows(&mut self, rows: Rows) -> Impossible {
        let (contents, mut impossible) = (&mut self.contents, Impossible::new());
        for group in rows.groups.iter() {
            self.dispatches += group.fullest_work().dispatches;
            for (metric, row) in group.metric_rows(&rows.metrics) {
                if metric.admits(row.value) {
                    contents.metrics.insert(row.metric);
                } else {
                    impossible.entry(row.metric).or_default().push((row.key.kernel, row.value));
                }
            }
            contents.counted_kernels.extend((!group.counters.is_empty()).then(|| group.key.kernel.clone()));
            contents.counter_rows += group.by_counter().count();
            contents.counters.extend(group.counters.into_iter().map(|(of, _)| of.counter));
            let place = contents.kernel_order.len();
            contents.kernel_order.entry(group.key.kernel).or_insert(place);
        }
        self.rows = rows;
        impossible
    }

    pub(super) fn add_lacks(
        &mut self,
        lacks: Vec<(usize, Lack)>,
        metrics: &[&'static Metric],
        options: &Options,
    ) {
        let found = &self.contents.metrics;
        for (position, metric) in metrics.iter().enumerate() {
            let (before, is_found) = (self.unavailable.len(), found.contains(metric.name.as_str()));
            // What one process lacks is no news if another has it, unless it was withheld.
            let is_news = |lack: &Lack| !is_found || lack.withheld;
            for (_, lack) in lacks.iter().filter(|(lacking, lack)| *lacking == position && is_news(lack)) {
                let entry = Unavailable { metric: &metric.name, lack: lack.clone() };
                if !self.unavailable[before..].contains(&entry) {
                    self.unavailable.push(entry);
                }
            }
            if !is_found && self.unavailable.len() == before && self.dispatches > 0 {
                let lack = Lack::because("it would divide by a count of 0");
                self.unavailable.push(Unavailable { metric: &metric.name, lack });
            }
        }
        if self.occupancy.is_empty() && options.wants(THEORETICAL_OCCUPANCY) {
            let lack = Lack::because("it needs register counts and a known architecture (see --arch)");
            self.unavailable.push(Unavailable { metric: THEORETICAL_OCCUPANCY, lack });
        }
    }

    /// The new run has all inputs of the missing metrics, so that it needs nothing from this one.
    pub(super) fn add_collections(&mut self) {
        let missing = self.unavailable.iter().filter(|entry| !entry.lack.collect.is_empty());
        let missing: Vec<&Metric> = missing.filter_map(|entry| metrics::find(entry.metric)).collect();
        for gpu in &self.gpus {
            let wanted =
                BTreeSet::from_iter(missing.iter().flat_map(|metric| metrics::counters_for(metric, gpu)));
            // Any other metric that these counters give should not be split between passes either.
            let groups = METRICS.iter().map(|metric| metrics::counters_for(metric, gpu));
            let groups = groups.filter(|group| group.iter().all(|counter| wanted.contains(counter)));
            let collection = Collection::new(gpu.architecture.as_deref(), groups);
            self.collect.extend(collection.filter(|collection| !self.collect.contains(collection)));
        }
    }

    /// Adds up the rows of all processes, with the profiled kernels first and in their order.
    pub(super) fn add_occupancy(&mut self, rows: Vec<OccupancyRow>) {
        let mut positions: FxHashMap<(Arc<str>, String, Demand), usize> = FxHashMap::default();
        for row in rows {
            let key = (row.kernel.clone(), row.architecture.clone(), row.demand);
            let position = *positions.entry(key).or_insert(self.occupancy.len());
            match self.occupancy.get_mut(position) {
                Some(known) => known.dispatches += row.dispatches,
                None => self.occupancy.push(row),
            }
        }
        let order = &self.contents.kernel_order;
        self.occupancy.sort_by_cached_key(|row| {
            (order.get(&*row.kernel).copied().unwrap_or(usize::MAX), Reverse(row.dispatches))
        });
    }

    pub(super) fn add_mean_occupancy(&mut self) {
        let mut positions: FxHashMap<&str, usize> = FxHashMap::default();
        let means = &mut self.rows.occupancy;
        for row in &self.occupancy {
            let position = *positions.entry(&row.kernel).or_insert(means.len());
            if let Some(mean) = means.get_mut(position) {
                mean.dispatches += row.dispatches;
                mean.value +=
                    (row.fit.occupancy - mean.value) * row.dispatches as f64 / mean.dispatches as f64;
                continue;
            }
            means.push(MetricRow {
                key: Key { kernel: row.kernel.clone(), rank: None, agent_id: None, occurrence: None },
                origin: Origin::default(),
                metric: THEORETICAL_OCCUPANCY,
                value: row.fit.occupancy,
                unit: Unit::Fraction,
                dispatches: row.dispatches,
                approximate: !row.notes.is_empty(),
                formula: "waves that fit / wave slots".into(),
                notes: row.notes.as_slice().into(),
            });
        }
    }

    /// Whether the capture has neither counters nor series.
    pub fn is_empty(&self) -> bool {
        self.contents.counters.is_empty() && self.samples.is_empty()
    }

    /// Keeps the rows of the first `count` kernels, or dispatches.
    pub fn keep_top(&mut self, count: usize) {
        let mut kept: FxHashSet<Key> = FxHashSet::default();
        let mut keys = self.rows.counted_keys().chain(self.rows.metrics().map(|row| row.key));
        while kept.len() < count
            && let Some(key) = keys.next()
        {
            kept.insert(key);
        }
        drop(keys);
        self.is_cut = self.rows.counted_keys().any(|key| !kept.contains(&key));
        self.rows.retain(|key| kept.contains(key));
        self.contents.counter_rows = self.rows.counters().count();
        let kernels: FxHashSet<&str> = kept.iter().map(|key| &*key.kernel).collect();
        self.occupancy.retain(|row| kernels.contains(&*row.kernel));
    }

    /// Whether it holds what was asked for: each named metric, or else any counter or series.
    pub fn answers(&self, options: &Options) -> bool {
        let has = |name: &String| {
            self.contents.metrics.contains(name.as_str())
                || (name == THEORETICAL_OCCUPANCY && !self.occupancy.is_empty())
        };
        if options.metrics.is_empty() { !self.is_empty() } else { options.metrics.iter().all(has) }
    }
}
