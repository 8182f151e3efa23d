//! Hardware counters: sums and derived metrics for each kernel, theoretical occupancy, and the
//! series that were sampled from the GPUs.  [`Options`] is the analysis.

mod collection;
mod cycles;
pub(crate) mod dead;
mod doubts;
mod evaluator;
pub(crate) mod facts;
pub(crate) mod formula;
mod gpu;
mod grouping;
mod groups;
mod merging;
pub(crate) mod metrics;
pub(crate) mod occupancy;
pub(crate) mod passes;
pub(crate) mod plan;
pub(crate) mod relations;
mod report;
mod result;
mod rows;
mod second_opinion;
pub(crate) mod series;
pub(crate) mod sheet;
pub(crate) mod waves;

pub(crate) use self::groups::{By, Key};
pub(crate) use self::report::{Options, THEORETICAL_OCCUPANCY, metric_names};
pub(crate) use self::result::CounterReport;
pub(crate) use self::rows::{MetricRow, Rows};

/// The count, sum and extremes of some finite values.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize, bitcode::Encode, bitcode::Decode)]
pub(crate) struct Spread {
    pub count: u64,
    pub sum: f64,
    least: f64,
    most: f64,
}

impl Default for Spread {
    fn default() -> Self {
        Self { count: 0, sum: 0.0, least: f64::INFINITY, most: f64::NEG_INFINITY }
    }
}

impl Spread {
    #[inline]
    pub fn add(&mut self, value: f64) {
        if value.is_finite() {
            self.merge(Self { count: 1, sum: value, least: value, most: value });
        }
    }

    #[inline]
    pub fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.least = self.least.min(other.least);
        self.most = self.most.max(other.most);
    }

    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }

    pub fn min(&self) -> Option<f64> {
        (self.count > 0).then_some(self.least)
    }

    pub fn max(&self) -> Option<f64> {
        (self.count > 0).then_some(self.most)
    }
}
