//! The roofline from hardware counters. Bytes and utilizations are those of `rocvet counters`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::catalogue::{COUNTS, Count};
use super::causes::{self, Evidence, Occupancy};
use super::peaks::Peaks;
use super::result::{Basis, Roofline, RooflineRow};
use super::survey::Surveyed;
use super::verdict::{BEYOND_THEORY, Verdict, judge};
use super::work::{Amount, Busy, Unit, Work};
use crate::analysis::counters::facts::plain_name;
use crate::analysis::counters::occupancy::{Limit, OccupancyRow};
use crate::analysis::counters::plan::Collection;
use crate::analysis::counters::sheet::Gpu;
use crate::analysis::counters::{CounterReport, MetricRow, metrics};
use crate::base::shorten::listed_names;
use crate::trace::split_instance;

pub(super) const READ: &str = "memory_read_bytes";
pub(super) const WRITTEN: &str = "memory_write_bytes";
const VECTOR_INSTRUCTIONS: &str = "SQ_INSTS_VALU";
const L1_ACCESSES: &str = "TCP_TOTAL_CACHE_ACCESSES";
/// Either counts the instructions that go to the L1 cache.
const MEMORY_INSTRUCTIONS: [&str; 2] = ["TA_TOTAL_WAVEFRONTS", "SQ_INSTS_VMEM"];
/// Either shows that the matrix units worked, on operations of any type.
const MATRIX_ACTIVITY: [&str; 2] = ["SQ_VALU_MFMA_BUSY_CYCLES", "SQ_INSTS_MFMA"];

/// What the counters say of one kernel.
#[derive(Default)]
struct Counted<'a> {
    /// Of a dispatch, by plain name.
    means: FxHashMap<String, f64>,
    metrics: FxHashMap<&'a str, MetricRow>,
    /// That of its most frequent launch.
    occupancy: Option<&'a OccupancyRow>,
}

fn by_kernel(report: &CounterReport) -> FxHashMap<Arc<str>, Counted<'_>> {
    let mut kernels = FxHashMap::<Arc<str>, Counted>::default();
    for row in report.rows.counters().filter(|row| split_instance(&row.counter).is_none()) {
        let (name, means) = (plain_name(&row.counter), &mut kernels.entry(row.key.kernel).or_default().means);
        let is_best_spelling = row.counter.ends_with("_sum") || !means.contains_key(name);
        if is_best_spelling && row.min >= 0.0 && !report.unusable.contains(name) {
            means.insert(name.to_owned(), row.mean);
        }
    }
    for row in report.rows.metrics() {
        kernels.entry(row.key.kernel.clone()).or_default().metrics.insert(row.metric, row);
    }
    for row in &report.occupancy {
        kernels.entry(row.kernel.clone()).or_default().occupancy.get_or_insert(row);
    }
    kernels
}

fn counts(peaks: &Peaks) -> impl Iterator<Item = &'static Count> {
    COUNTS.iter().filter(|count| count.gpus.covers(peaks.architecture.as_deref()))
}

impl Counted<'_> {
    fn metric(&self, name: &str) -> Option<f64> {
        Some(self.metrics.get(name)?.value)
    }

    fn bytes(&self, metric: &str) -> Option<f64> {
        self.metrics.get(metric).map(|row| row.value / row.dispatches as f64)
    }

    /// Older profilers do not count the 128-byte reads of gfx950 apart from those of 64.
    fn range_of_reads(&self) -> Option<RangeInclusive<f64>> {
        let (all, small) = (self.means.get("TCC_EA0_RDREQ")?, self.means.get("TCC_EA0_RDREQ_32B")?);
        let bytes = |size: f64| 32.0 * small + size * (all - small);
        (self.bytes(READ).is_none() && small <= all).then(|| bytes(64.0)..=bytes(128.0))
    }

    fn has_all(&self, count: &Count) -> bool {
        count.weights.keys().all(|name| self.means.contains_key(name.as_str()))
    }

    /// A sum that lacks some of its counters is a lower bound, unless one of those is subtracted.
    fn amount(&self, count: &'static Count) -> Option<Amount> {
        let sum = |weights: &BTreeMap<String, f64>| {
            let terms =
                weights.iter().filter_map(|(name, weight)| Some(weight * self.means.get(name.as_str())?));
            terms.reduce(|sum, term| sum + term)
        };
        let is_usable = self.has_all(count) || count.weights.values().all(|weight| *weight > 0.0);
        let needed = sum(&count.weights).filter(|_| is_usable)?.max(0.0);
        Some(Amount {
            wasted: sum(&count.wasted).unwrap_or(0.0),
            ..Amount::new(count.unit, &count.peak, needed)
        })
    }

    /// Whether the matrix units worked, although no counter of their operations shows it.
    fn has_uncounted_matrix_work(&self, peaks: &Peaks) -> bool {
        let mut amounts = counts(peaks)
            .filter(|count| count.unit == Unit::Matrix)
            .filter_map(|count| self.amount(count))
            .peekable();
        MATRIX_ACTIVITY.iter().any(|name| self.means.get(*name).is_some_and(|mean| *mean > 0.0))
            && amounts.peek().is_some()
            && amounts.all(|amount| amount.needed == 0.0)
    }

    fn work(&self, duration_ns: Option<f64>, peaks: &Peaks) -> Work {
        let is_void = |unit: Unit| unit == Unit::Matrix && self.has_uncounted_matrix_work(peaks);
        let memory =
            [READ, WRITTEN].map(|metric| Some(Amount::new(Unit::Memory, "memory", self.bytes(metric)?)));
        let reads = self.range_of_reads();
        let least_reads = reads.as_ref().map(|bytes| Amount::new(Unit::Memory, "memory", *bytes.start()));
        let is_whole = |unit: &Unit| {
            let mut needed = counts(peaks).filter(|count| count.unit == *unit && !count.optional).peekable();
            match unit {
                Unit::Memory => memory.iter().all(Option::is_some),
                _ => needed.peek().is_some() && needed.all(|count| self.has_all(count)),
            }
        };
        let issued = || {
            let per_second = self.means.get(VECTOR_INSTRUCTIONS)? / duration_ns? * 1e9;
            Some(per_second / peaks.get("vector_instructions")?.per_second)
                .filter(|share| *share <= BEYOND_THEORY)
        };
        let busy = [
            (Unit::Vector, self.metric("valu_busy")),
            // The profiler's own cycles around a short dispatch make it seem less busy, but not by this.
            (Unit::Vector, issued()),
            (Unit::Matrix, self.metric("mfma_utilization")),
        ];
        Work {
            duration_ns,
            amounts: memory
                .into_iter()
                .chain([least_reads])
                .chain(counts(peaks).map(|count| self.amount(count)))
                .flatten()
                .filter(|amount| !is_void(amount.unit))
                .collect(),
            whole: Unit::ALL.into_iter().filter(|unit| is_whole(unit) && !is_void(*unit)).collect(),
            busy: busy.into_iter().filter_map(|(unit, share)| Some(Busy { unit, share: share? })).collect(),
            most_memory_bytes: reads.zip(self.bytes(WRITTEN)).map(|(reads, written)| reads.end() + written),
            is_from_shapes: false,
        }
    }

    fn evidence(&self, workgroups: Option<i64>) -> Evidence {
        let instructions =
            MEMORY_INSTRUCTIONS.iter().find_map(|name| self.means.get(*name).filter(|n| **n > 0.0));
        let noun = |limit: &Limit| match limit {
            Limit::WorkgroupSize => "its workgroup size",
            Limit::Lds => "its LDS",
            Limit::Vgprs => "its vector registers",
            Limit::Sgprs => "its scalar registers",
        };
        Evidence {
            workgroups,
            accesses_per_instruction: self
                .means
                .get(L1_ACCESSES)
                .zip(instructions)
                .map(|(all, each)| all / each),
            conflicts_per_access: self.metric("lds_conflicts_per_access"),
            active_lanes: self.metric("valu_active_lanes"),
            occupancy: self.occupancy.map(|row| Occupancy {
                share: row.fit.occupancy,
                limits: Vec::from_iter(row.fit.limits.iter().map(noun)).join(" and "),
            }),
        }
    }
}

pub(super) fn fill(roofline: &mut Roofline, report: &CounterReport, surveyed: &Surveyed) {
    let (kernels, peaks, nothing) = (by_kernel(report), &roofline.gpu, Counted::default());
    let profiled = Vec::from_iter(report.rows.kernels());
    for kernel in &profiled {
        let (name, dispatches) = (&kernel.key.kernel, kernel.dispatches);
        let counted = kernels.get(&**name).unwrap_or(&nothing);
        let launched = surveyed.kernels.get(name).copied().unwrap_or_default();
        let duration =
            kernel.total_ns.filter(|total| *total > 0).map(|total| total as f64 / dispatches as f64);
        let work = counted.work(duration, peaks);
        let verdict = if launched.communicates { Verdict::of_communication() } else { judge(&work, peaks) };
        let causes = causes::of(&verdict, &work, &counted.evidence(launched.most_workgroups), peaks);
        roofline.kernels.push(RooflineRow {
            read_bytes: counted.bytes(READ),
            write_bytes: counted.bytes(WRITTEN),
            ..RooflineRow::new(name.clone(), dispatches, kernel.total_ns, &work, verdict, &causes)
        });
    }
    roofline.basis = Some(Basis::Counters);
    roofline.doubts = report.doubts.iter().chain(&report.pass_differences).cloned().collect();
    roofline.notes = notes(report, peaks);
    if kernels.values().any(|counted| counted.range_of_reads().is_some()) {
        let note = "The counters do not tell reads of 64 bytes from those of 128. The figures take the fewest bytes.";
        roofline.notes.push(note.to_owned());
    }
    let uncounted = profiled.iter().map(|kernel| &*kernel.key.kernel);
    let uncounted =
        Vec::from_iter(uncounted.filter(|name| {
            kernels.get(*name).is_some_and(|counted| counted.has_uncounted_matrix_work(peaks))
        }));
    if !uncounted.is_empty() {
        roofline.notes.push(format!(
            "The matrix units worked in {}, but every count of their operations is 0. Either those counters are \
             dead, or the operations are of a type that was not counted, such as F8. The figures leave them out.",
            listed_names(&uncounted, 40, 2)
        ));
    }
    roofline.collect = to_collect(peaks, report, !uncounted.is_empty());
}

fn notes(report: &CounterReport, peaks: &Peaks) -> Vec<String> {
    let is_bytes = |metric: &str| [READ, WRITTEN].contains(&metric);
    let caveats = report.rows.metrics().filter(|row| is_bytes(row.metric)).flat_map(|row| row.notes.to_vec());
    let caveats: BTreeSet<String> = caveats.collect();
    let lacking = report.unavailable.iter().filter(|of| is_bytes(of.metric) && of.lack.withheld);
    let mut notes =
        Vec::from_iter(lacking.map(|of| format!("The metric {} is {}.", of.metric, of.lack.reason)));
    if !caveats.is_empty() {
        notes.push(format!("Bytes are approximate: {}.", Vec::from_iter(caveats).join("; ")));
    }
    let architecture = peaks.architecture.as_deref();
    if let Some(name) = architecture.filter(|_| counts(peaks).next().is_none()) {
        notes.push(format!(
            "No counters of {name} count operations, so only a kernel near a peak has a known bound."
        ));
    }
    notes
}

/// The counters that no kernel has. Each figure's are kept in one pass.
pub(super) fn to_collect(peaks: &Peaks, report: &CounterReport, has_rare_work: bool) -> Option<Collection> {
    let architecture = peaks.architecture.as_deref().filter(|name| name.starts_with("gfx"))?;
    let present: BTreeSet<&str> = report.contents.counters.iter().map(|name| plain_name(name)).collect();
    let lacks = |names: &Vec<String>| names.iter().any(|name| !present.contains(plain_name(name)));
    let missing = [READ, WRITTEN].into_iter().filter(|name| !report.contents.metrics.contains(name));
    let gpu = Gpu { architecture: Some(architecture.to_owned()), ..Gpu::default() };
    let inputs = |name| Some(metrics::counters_for(metrics::find(name)?, &gpu));
    let mut groups: Vec<_> = missing.filter_map(inputs).filter(lacks).collect();
    let names = |count: &Count| Vec::from_iter(count.weights.keys().cloned());
    // Rare work is no reason to run again, unless there is a sign of it.
    let is_incomplete = has_rare_work || counts(peaks).any(|count| !count.optional && lacks(&names(count)));
    groups.extend(counts(peaks).map(names).filter(|names| is_incomplete && lacks(names)));
    if is_incomplete || counts(peaks).next().is_none() {
        groups.extend(Some(vec![VECTOR_INSTRUCTIONS.to_owned()]).filter(lacks));
    }
    if is_incomplete {
        groups.extend(Some(vec![MEMORY_INSTRUCTIONS[1].to_owned()]).filter(lacks));
    }
    Collection::new(Some(architecture), groups)
}
