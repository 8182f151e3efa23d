//! Adds up one sheet's counters and metrics over groups of dispatches.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Spread;
use super::evaluator::{Remarks, Total};
use super::facts::Metric;
use super::groups::{By, Collected, Group, Key, Method, MetricSums, Origin, Work};
use super::metrics::{Evaluator, Lack};
use super::sheet::{Launch, Sheet, counter_names, run_of};
use crate::base::packed::Packed;
use crate::base::shorten::listed_names;
use crate::trace::{Cell, Name, ProcessRecords};

/// Groups of one dispatch are made and packed this many at a time.
const DISPATCHES_AT_ONCE: usize = 512;

/// The counters to list, in the process that a sheet was made from.
pub(super) struct CounterReader<'a> {
    records: &'a ProcessRecords,
    /// In order of counter.
    collected: Vec<Collected>,
    slot_of_name: Vec<u32>,
    /// For each dispatch, its rows in the counter table.
    value_rows: Vec<Range<u32>>,
}

impl<'a> CounterReader<'a> {
    pub fn new(records: &'a ProcessRecords, wanted: impl Fn(&str) -> bool) -> Self {
        let mut names = counter_names(records);
        names.retain(|name| wanted(records.names.text(*name)));
        names.sort_by_key(|name| records.names.text(*name));
        let mut slot_of_name = vec![u32::NULL; records.names.len()];
        for (name, slot) in names.iter().zip(0..) {
            slot_of_name[name.index()] = slot;
        }
        let collected = |name: &Name| {
            let counter = records.names.shared(*name);
            let pass = records.process.pass.or_else(|| run_of(records, &counter).filter(|run| *run > 0));
            Collected { counter, pass }
        };
        let mut value_rows = vec![0..0; if names.is_empty() { 0 } else { records.dispatches.len() }];
        for (dispatch, rows) in records.counters.dispatch_row.runs() {
            if let Some(own) = value_rows.get_mut(dispatch as usize) {
                *own = rows.start as u32..rows.end as u32;
            }
        }
        Self { records, collected: names.iter().map(collected).collect(), slot_of_name, value_rows }
    }

    /// Takes the row and the group of each dispatch. In the table's order, that is several times
    /// faster than to go group by group.
    fn add_to(&self, groups: &mut [Group], members: impl Iterator<Item = (usize, usize)>) {
        let (dispatches, counters) = (&self.records.dispatches, &self.records.counters);
        let mut sums = vec![(Work::default(), vec![Spread::default(); self.collected.len()]); groups.len()];
        for (dispatch, group) in members {
            let (work, spreads) = &mut sums[group];
            work.add(Work {
                dispatches: 1,
                time_ns: dispatches.interval(dispatch).map_or(0, |time| time.duration()),
                work_items: dispatches.shape(dispatch).map_or(0.0, |shape| shape.work_items() as f64),
            });
            for row in self.value_rows.get(dispatch).cloned().unwrap_or_default() {
                let slot = self.slot_of_name.get(counters.name.at(row as usize).index());
                if let Some(slot) = slot.and_then(|slot| slot.known()) {
                    spreads[slot as usize].add(counters.value.at(row as usize));
                }
            }
        }
        for (group, (work, spreads)) in groups.iter_mut().zip(sums) {
            let readings = self.collected.iter().zip(spreads).filter(|(_, spread)| spread.count > 0);
            group.counters = readings.map(|(collected, spread)| (collected.clone(), spread)).collect();
            group.work = vec![(self.records.process.pass, work)];
        }
    }
}

/// One metric on one GPU, and what came of it so far.
struct MetricReader<'a> {
    /// Its position among the chosen metrics.
    metric: usize,
    evaluator: Result<Evaluator<'a>, Lack>,
    methods: FxHashMap<Remarks, Arc<Method>>,
    /// For each fault, the kernels that it leaves without the metric.
    withheld: BTreeMap<String, BTreeSet<Arc<str>>>,
}

impl<'a> MetricReader<'a> {
    fn new(metric: usize, evaluator: Result<Evaluator<'a>, Lack>) -> Self {
        Self { metric, evaluator, methods: FxHashMap::default(), withheld: BTreeMap::new() }
    }

    fn add_to(&mut self, group: &mut Group, launches: &[u32]) {
        let Ok(evaluator) = &self.evaluator else { return };
        let Total { sums, remarks } = evaluator.total(launches);
        if sums.dispatches > 0 {
            let method = self.methods.entry(remarks).or_insert_with(|| {
                Arc::new(Method {
                    formula: evaluator.formula.as_str().into(),
                    averaging: evaluator.averaging.map(str::to_owned),
                    caveats: evaluator.notes(remarks).into(),
                })
            });
            group.add_metric(MetricSums { metric: self.metric, sums, method: method.clone() });
        } else if let Some(fault) = evaluator.fault(remarks) {
            self.withheld.entry(fault.to_owned()).or_default().insert(group.key.kernel.clone());
        }
    }

    fn lacks(self) -> Vec<Lack> {
        if let Err(lack) = self.evaluator {
            return vec![lack];
        }
        if self.methods.is_empty() && self.withheld.is_empty() {
            return vec![Lack::because(
                "no dispatch has all its counters, nor do dispatches of one size between them",
            )];
        }
        let lack = |(fault, kernels): (String, BTreeSet<Arc<str>>)| {
            let kernels = listed_names(&Vec::from_iter(kernels.iter().map(|kernel| &**kernel)), 32, 2);
            Lack::withheld(if self.methods.is_empty() {
                format!(", since {fault}")
            } else {
                format!(" for {kernels}, since {fault}")
            })
        };
        self.withheld.into_iter().map(lack).collect()
    }
}

/// Where a launch belongs. Groups are numbered in order of appearance.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    group: u32,
    gpu: u32,
}

fn places(sheet: &Sheet, by: By, launches: &[Launch]) -> Vec<Place> {
    let mut known = FxHashMap::default();
    let place = |(launch, position): (&Launch, u32)| {
        let next = known.len() as u32;
        let group = match by {
            By::Dispatch => position,
            By::Gpu => *known.entry(sheet.pair(launch)).or_insert(next),
            By::Kernel | By::Process => *known.entry(launch.kernel as usize).or_insert(next),
        };
        Place { group, gpu: launch.gpu }
    };
    launches.iter().zip(0..).map(place).collect()
}

fn empty_group(sheet: &Sheet, by: By, launch: &Launch, earlier_occurrences: Option<&u32>) -> Group {
    let key = Key {
        kernel: sheet.kernel(launch).clone(),
        rank: (by != By::Kernel).then_some(sheet.rank),
        agent_id: sheet.gpus[launch.gpu as usize].agent_id.filter(|_| matches!(by, By::Gpu | By::Dispatch)),
        occurrence: earlier_occurrences.map(|earlier| earlier + 1),
    };
    let origin = Origin {
        process_id: (by != By::Kernel).then_some(sheet.process_id),
        dispatch_id: launch.dispatch_id.known().filter(|_| by == By::Dispatch),
    };
    Group { key, origin, work: Vec::new(), counters: Vec::new(), metrics: Vec::new() }
}

/// The groups in order of appearance, and why some of the metrics, by position, are missing for some GPU.
pub(super) fn grouped(
    sheet: &Sheet,
    by: By,
    counters: Option<&CounterReader>,
    metrics: &[&Metric],
) -> (Packed<Group>, Vec<(usize, Lack)>) {
    let readers_of = |gpu| {
        let evaluators = metrics.iter().map(|metric| Evaluator::new(metric, gpu, sheet));
        Vec::from_iter(evaluators.enumerate().map(|(metric, evaluator)| MetricReader::new(metric, evaluator)))
    };
    let mut readers_by_gpu = Vec::from_iter(sheet.gpus.iter().map(readers_of));
    let occurrences = if by == By::Dispatch { sheet.occurrences() } else { Vec::new() };
    // A part holds whole groups.
    let part_length = if by == By::Dispatch { DISPATCHES_AT_ONCE } else { sheet.launches.len().max(1) };
    let groups_of_part = |(launches, first): (&[Launch], usize)| {
        let (places, mut groups) = (places(sheet, by, launches), Vec::new());
        for ((launch, place), position) in launches.iter().zip(&places).zip(first..) {
            if place.group as usize == groups.len() {
                groups.push(empty_group(sheet, by, launch, occurrences.get(position)));
            }
        }
        if let Some(counters) = counters {
            let members = launches.iter().zip(&places);
            counters.add_to(
                &mut groups,
                members.map(|(launch, place)| (launch.row as usize, place.group as usize)),
            );
        }
        let place_of = |position: &u32| places[*position as usize - first];
        let mut positions = Vec::from_iter(first as u32..(first + launches.len()) as u32);
        positions.sort_by_key(place_of);
        for positions in positions.chunk_by(|a, b| place_of(a) == place_of(b)) {
            let Place { group, gpu } = place_of(&positions[0]);
            for reader in &mut readers_by_gpu[gpu as usize] {
                reader.add_to(&mut groups[group as usize], positions);
            }
        }
        groups
    };
    let parts = sheet.launches.chunks(part_length).zip((0..).step_by(part_length));
    let groups = parts.flat_map(groups_of_part).collect();
    let lacks = readers_by_gpu.into_iter().flatten().flat_map(|reader| {
        let metric = reader.metric;
        reader.lacks().into_iter().map(move |lack| (metric, lack))
    });
    (groups, lacks.collect())
}
