//! A group of dispatches, with the sums of its counters and metrics.

use std::sync::Arc;

use bitcode::{Decode, Encode};
use serde::Serialize;

use super::Spread;
use super::metrics::Sums;

/// What a row of the result stands for, besides a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum By {
    /// Each kernel, over all processes and GPUs
    #[default]
    Kernel,
    /// Each kernel in each process
    Process,
    /// Each kernel on each GPU of each process
    Gpu,
    /// Each dispatch
    Dispatch,
}

/// A group of dispatches. It is the same in every pass.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Encode, Decode)]
pub(crate) struct Key {
    pub kernel: Arc<str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<u32>,
    /// Which of the kernel's profiled dispatches on this GPU, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occurrence: Option<u32>,
}

/// Where a group was first seen; the ids can differ in other passes.
#[derive(Clone, Copy, Debug, Default, Serialize, Encode, Decode)]
pub(crate) struct Origin {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process_id: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dispatch_id: Option<i64>,
}

/// A metric by one formula.
#[derive(Clone, Encode, Decode)]
pub(super) struct MetricSums {
    pub metric: usize,
    pub sums: Sums,
    pub method: Arc<Method>,
}

#[derive(Clone, Encode, Decode)]
pub(super) struct Method {
    pub formula: Arc<str>,
    /// See [`super::evaluator::Evaluator::averaging`].
    pub averaging: Option<String>,
    pub caveats: Arc<[String]>,
}

/// Some profiled dispatches.
#[derive(Clone, Copy, Default, Encode, Decode)]
pub(super) struct Work {
    pub dispatches: u64,
    pub time_ns: i64,
    pub work_items: f64,
}

impl Work {
    pub fn add(&mut self, more: Self) {
        self.dispatches += more.dispatches;
        self.time_ns = self.time_ns.saturating_add(more.time_ns);
        self.work_items += more.work_items;
    }
}

/// A counter as one pass collected it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
pub(super) struct Collected {
    pub counter: Arc<str>,
    pub pass: Option<u32>,
}

/// Merges two lists that are sorted by key.
fn merge_sorted<K: Ord, V>(all: &mut Vec<(K, V)>, more: Vec<(K, V)>, add: impl Fn(&mut V, V)) {
    for (key, value) in more {
        match all.binary_search_by(|(known, _)| known.cmp(&key)) {
            Ok(position) => add(&mut all[position].1, value),
            Err(position) => all.insert(position, (key, value)),
        }
    }
}

#[derive(Encode, Decode)]
pub(super) struct Group {
    pub key: Key,
    pub origin: Origin,
    /// In order of pass.
    pub work: Vec<(Option<u32>, Work)>,
    /// In order of counter and pass.
    pub counters: Vec<(Collected, Spread)>,
    pub metrics: Vec<MetricSums>,
}

impl Group {
    /// That of the first pass that ran the most dispatches.
    pub fn fullest_work(&self) -> Work {
        self.work.iter().map(|(_, work)| *work).rev().max_by_key(|work| work.dispatches).unwrap_or_default()
    }

    /// For each counter, what each pass read of it.
    pub fn by_counter(&self) -> impl Iterator<Item = &[(Collected, Spread)]> {
        self.counters.chunk_by(|(a, _), (b, _)| a.counter == b.counter)
    }

    pub fn add_metric(&mut self, more: MetricSums) {
        // Totals and ratios of counters add up across GPUs; the profiler's percentages have other weights.
        let alike = |known: &&mut MetricSums| {
            known.metric == more.metric && known.method.averaging.is_some() == more.method.averaging.is_some()
        };
        let Some(known) = self.metrics.iter_mut().find(alike) else { return self.metrics.push(more) };
        known.sums.add(more.sums);
        for caveat in more.method.caveats.iter() {
            if !known.method.caveats.contains(caveat) {
                let caveats = known.method.caveats.iter().chain([caveat]).cloned().collect();
                Arc::make_mut(&mut known.method).caveats = caveats;
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        merge_sorted(&mut self.work, other.work, Work::add);
        merge_sorted(&mut self.counters, other.counters, Spread::merge);
        for metric in other.metrics {
            self.add_metric(metric);
        }
    }
}
