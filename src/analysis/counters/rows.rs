//! The rows of a result. With a group for each dispatch there are millions, so a row is made only
//! when it is looked at.

use std::sync::Arc;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use super::facts::{Metric, Unit};
use super::groups::{Group, Key, MetricSums, Origin};
use crate::base::packed::Packed;

/// Counts print as integers, as long as a float holds them exactly.
fn whole<S: Serializer>(value: &f64, to: S) -> Result<S::Ok, S::Error> {
    const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    if value.fract() == 0.0 && value.abs() <= EXACT {
        to.serialize_i64(*value as i64)
    } else {
        to.serialize_f64(*value)
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct CounterRow {
    #[serde(flatten)]
    pub key: Key,
    #[serde(flatten)]
    pub origin: Origin,
    pub counter: Arc<str>,
    pub pass: Option<u32>,
    pub dispatches: u64,
    #[serde(serialize_with = "whole")]
    pub sum: f64,
    pub mean: f64,
    #[serde(serialize_with = "whole")]
    pub min: f64,
    #[serde(serialize_with = "whole")]
    pub max: f64,
    /// The later passes that collected it again. They are not part of `sum`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repeats: Vec<Repeat>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Repeat {
    pub pass: Option<u32>,
    pub dispatches: u64,
    #[serde(serialize_with = "whole")]
    pub sum: f64,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct MetricRow {
    #[serde(flatten)]
    pub key: Key,
    #[serde(flatten)]
    pub origin: Origin,
    pub metric: &'static str,
    pub value: f64,
    pub unit: Unit,
    pub dispatches: u64,
    /// If so, `notes` say why.
    pub approximate: bool,
    pub formula: Arc<str>,
    pub notes: Arc<[String]>,
}

/// The profiled dispatches of a row's kernel, each counted once however many passes ran it.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct KernelWork {
    #[serde(flatten)]
    pub key: Key,
    pub dispatches: u64,
    pub total_ns: Option<i64>,
}

impl Group {
    fn counter_rows(&self) -> Vec<CounterRow> {
        let rows = self.by_counter().filter_map(|passes| {
            let ((first, spread), later) = passes.split_first()?;
            let repeats = later.iter().map(|(of, spread)| Repeat {
                pass: of.pass,
                dispatches: spread.count,
                sum: spread.sum,
            });
            Some(CounterRow {
                key: self.key.clone(),
                origin: self.origin,
                counter: first.counter.clone(),
                pass: first.pass,
                dispatches: spread.count,
                sum: spread.sum,
                mean: spread.mean()?,
                min: spread.min()?,
                max: spread.max()?,
                repeats: repeats.collect(),
            })
        });
        rows.collect()
    }

    /// Impossible values are among them.
    pub fn metric_rows(&self, metrics: &[&'static Metric]) -> Vec<(&'static Metric, MetricRow)> {
        let mut found = Vec::from_iter(&self.metrics);
        found.sort_by_key(|found| (found.metric, found.method.averaging.is_some()));
        found.dedup_by_key(|found| found.metric);
        let row = |MetricSums { metric, sums, method }: &MetricSums| {
            let metric = *metrics.get(*metric)?;
            let notes = match method.averaging.as_ref().filter(|_| sums.dispatches > 1) {
                Some(averaging) => method.caveats.iter().chain([averaging]).cloned().collect(),
                None => method.caveats.clone(),
            };
            let row = MetricRow {
                key: self.key.clone(),
                origin: self.origin,
                metric: &metric.name,
                value: sums.value()?,
                unit: metric.unit,
                dispatches: sums.dispatches,
                approximate: !notes.is_empty(),
                formula: method.formula.clone(),
                notes,
            };
            Some((metric, row))
        };
        found.into_iter().filter_map(row).collect()
    }
}

/// In JSON, the arrays `counters`, `metrics` and `kernels`.
#[derive(Default)]
pub(crate) struct Rows {
    pub(super) groups: Packed<Group>,
    /// Those that the groups refer to by position. Empty if none is to be believed.
    pub(super) metrics: Vec<&'static Metric>,
    /// The mean theoretical occupancy of each kernel.
    pub(super) occupancy: Vec<MetricRow>,
}

impl Rows {
    pub fn counters(&self) -> impl Iterator<Item = CounterRow> {
        self.groups.iter().flat_map(|group| group.counter_rows())
    }

    pub fn metrics(&self) -> impl Iterator<Item = MetricRow> {
        self.metrics_by_group().flatten().chain(self.occupancy.iter().cloned())
    }

    /// Those that come from counters.
    pub fn metrics_by_group(&self) -> impl Iterator<Item = Vec<MetricRow>> {
        self.groups.iter().map(|group| {
            let rows = group.metric_rows(&self.metrics).into_iter();
            rows.filter_map(|(metric, row)| metric.admits(row.value).then_some(row)).collect()
        })
    }

    pub fn kernels(&self) -> impl Iterator<Item = KernelWork> {
        self.groups.iter().map(|group| {
            let work = group.fullest_work();
            let total_ns = Some(work.time_ns).filter(|time| *time > 0);
            KernelWork { key: group.key, dispatches: work.dispatches, total_ns }
        })
    }

    /// Of the groups that have counters.
    pub(super) fn counted_keys(&self) -> impl Iterator<Item = Key> {
        self.groups.iter().filter(|group| !group.counters.is_empty()).map(|group| group.key)
    }

    pub(super) fn retain(&mut self, keeps: impl Fn(&Key) -> bool) {
        self.groups = self.groups.iter().filter(|group| keeps(&group.key)).collect();
        self.occupancy.retain(|row| keeps(&row.key));
    }
}

/// An array whose elements are made while it is written.
struct Lazily<F>(F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Lazily<F> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq((self.0)())
    }
}

impl Serialize for Rows {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut arrays = to.serialize_struct("Rows", 3)?;
        arrays.serialize_field("counters", &Lazily(|| self.counters()))?;
        arrays.serialize_field("metrics", &Lazily(|| self.metrics()))?;
        arrays.serialize_field("kernels", &Lazily(|| self.kernels()))?;
        arrays.end()
    }
}
