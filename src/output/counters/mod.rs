//! Counters, metrics and the counter plan, for people.

mod metrics;

use std::collections::BTreeSet;

use super::{Cell, Document, Printable, Table, Tone};
use crate::analysis::counters::facts::adds_up;
use crate::analysis::counters::plan::CounterPlan;
use crate::analysis::counters::{CounterReport, Key};
use crate::base::text::{capitalized, counted, grouped, listed, number};
use crate::base::units::{Bytes, Share};
use crate::trace::gpu_label;

const MOST_DOUBTS: usize = 8;

pub(super) fn first_doubts(doubts: &[String]) -> Vec<String> {
    let more =
        (doubts.len() > MOST_DOUBTS).then(|| format!("and {} more", grouped(doubts.len() - MOST_DOUBTS)));
    doubts.iter().take(MOST_DOUBTS).cloned().chain(more).collect()
}

fn figure(value: Option<f64>) -> Cell {
    value.map_or(Cell::Missing, |value| Cell::Number(number(value)))
}

fn key_cells(key: &Key) -> Vec<(&'static str, Cell)> {
    vec![
        ("kernel", Cell::name(&key.kernel)),
        ("rank", key.rank.into()),
        ("agent", key.agent_id.into()),
        ("occurrence", key.occurrence.into()),
    ]
}

impl CounterReport {
    pub fn headline(&self) -> String {
        let (kernels, names) = (&self.contents.counted_kernels, &self.contents.counters);
        let has_metrics = || self.rows.metrics().next().is_some();
        let dispatches = counted(self.dispatches, "dispatch");
        let passes =
            if self.passes > 1 { format!(", in {}", counted(self.passes, "pass")) } else { String::new() };
        let lacking = self.unavailable.first().filter(|_| self.chose_metrics && self.dispatches > 0);
        match (self.dispatches, lacking) {
            (_, Some(lacking)) if !has_metrics() => {
                let link = if lacking.lack.withheld { "" } else { "not available: " };
                format!("The metric {} is {link}{}.", lacking.metric, lacking.lack.reason)
            }
            (0, _) if self.chose_metrics && has_metrics() => "No dispatch has counters, so occupancy follows from registers and LDS alone.".to_owned(),
            (0, _) if !self.samples.is_empty() => {
                format!("No dispatch has counters, but the capture has {} sampled series.", grouped(self.samples.len()))
            }
            (0, _) if self.is_filtered => "No dispatch with counters passes the filters.".to_owned(),
            (0, _) => "This capture has no counters. Collect some with `rocprofv3 --pmc SQ_WAVES GRBM_GUI_ACTIVE -- \
                       PROGRAM`; `rocvet counters --plan TRACE` names a set for its GPUs."
                .to_owned(),
            _ if names.is_empty() && self.chose_counters => "No counter with a finite value matches --counter.".to_owned(),
            _ if names.is_empty() => "No counter has a finite value.".to_owned(),
            _ if self.is_cut && self.rows.kernels().all(|kernel| kernel.total_ns.is_none()) => {
                format!("There are counters for {dispatches}{passes}. They have no times, so --top goes by work-items.")
            }
            _ if self.is_cut => format!("There are counters for {dispatches}{passes}. The tables are cut by --top."),
            _ => {
                let (counters, kernels) = (counted(names.len(), "counter"), counted(kernels.len(), "kernel"));
                let verb = if names.len() == 1 { "is" } else { "are" };
                let chosen = if self.chose_counters { " matching --counter" } else { "" };
                format!("There {verb} {counters}{chosen} for {dispatches} of {kernels}{passes}.")
            }
        }
    }

    fn add_doubts(&self, document: &mut Document) {
        for (doubts, text) in [
            (&self.doubts, "Some of these values look wrong; `rocvet check` gives the likely cause."),
            (
                &self.pass_differences,
                "The passes ran different work. Metrics across passes use only the dispatches that match.",
            ),
        ] {
            if !doubts.is_empty() {
                document.entry(Tone::Warning, "warn", text, first_doubts(doubts));
            }
        }
    }

    fn add_occupancy_table(&self, document: &mut Document, rows: usize) {
        document.table(Table::of("Theoretical occupancy", &self.occupancy, rows, |row| {
            let limits = listed(row.fit.limits.iter().map(|limit| limit.name()), usize::MAX);
            let size = |size: Option<u32>| size.filter(|size| *size > 0);
            vec![
                ("kernel", Cell::name(&row.kernel)),
                ("occupancy", Share(row.fit.occupancy).into()),
                ("limit", Some(limits).filter(|limits| !limits.is_empty()).into()),
                ("waves/SIMD", figure(Some(row.fit.waves_per_simd))),
                ("VGPRs", row.demand.vgprs.into()),
                ("AGPRs", size(row.demand.accum_vgprs).into()),
                ("LDS", size(row.demand.lds_bytes).map(|bytes| Bytes(bytes.into())).into()),
                ("workgroup", row.demand.workgroup_size.into()),
                ("dispatches", row.dispatches.into()),
                ("SGPRs", size(row.demand.sgprs).into()),
            ]
        }));
        let notes: BTreeSet<&String> = self.occupancy.iter().take(rows).flat_map(|row| &row.notes).collect();
        for note in notes {
            document.entry(Tone::Quiet, "note", capitalized(note) + ".", Vec::new());
        }
    }

    fn counter_table(&self, rows: usize) -> Table {
        let table = Table::of("Counters", self.rows.counters().take(rows), rows, |row| {
            let several = |value| figure(Some(value).filter(|_| row.dispatches > 1));
            let mut cells = key_cells(&row.key);
            cells.extend([
                ("counter", Cell::from(&*row.counter)),
                ("per dispatch", figure(Some(row.mean))),
                ("dispatches", row.key.occurrence.map_or(row.dispatches.into(), |_| Cell::Missing)),
                ("pass", row.pass.into()),
                ("total", if adds_up(&row.counter) { several(row.sum) } else { Cell::Missing }),
                ("min", several(row.min)),
                ("max", several(row.max)),
            ]);
            cells
        });
        Table { left_out: self.contents.counter_rows - table.rows.len(), ..table }
    }

    fn sample_table(&self, rows: usize) -> Table {
        let several_ranks = self.samples.windows(2).any(|pair| pair[0].rank != pair[1].rank);
        Table::of("Sampled series", &self.samples, rows, |row| {
            vec![
                ("rank", several_ranks.then_some(row.rank).into()),
                ("device", gpu_label(row.gpu, row.agent_id).into()),
                ("series", Cell::name(&row.series)),
                ("mean", figure(row.mean)),
                ("min", figure(row.min)),
                ("max", figure(row.max)),
                ("unit", row.unit.clone().into()),
                ("samples", row.samples.into()),
            ]
        })
    }

    fn add_unavailable(&self, document: &mut Document) {
        let mut by_reason: Vec<(&str, Vec<&str>)> = Vec::new();
        for entry in &self.unavailable {
            let is_in_command = !entry.lack.collect.is_empty() && !self.collect.is_empty();
            let reason = if is_in_command { "counters are missing" } else { &entry.lack.reason };
            match by_reason.iter_mut().find(|(known, _)| *known == reason) {
                Some((_, metrics)) if metrics.contains(&entry.metric) => {}
                Some((_, metrics)) => metrics.push(entry.metric),
                None => by_reason.push((reason, vec![entry.metric])),
            }
        }
        let lines =
            by_reason.into_iter().map(|(reason, metrics)| format!("{}: {reason}", metrics.join(", ")));
        if !self.unavailable.is_empty() && (self.dispatches > 0 || self.chose_metrics) {
            document.entry(Tone::Quiet, "skip", "This capture does not give these metrics:", lines.collect());
        }
        for collection in &self.collect {
            let text = format!(
                "This command collects the missing metrics on {}, in {}:",
                collection.architecture.as_deref().unwrap_or("this GPU"),
                counted(collection.passes.len(), "pass")
            );
            document.text(text);
            document.command(&collection.command);
        }
    }
}

impl Printable for CounterReport {
    fn document(&self, rows: usize) -> Document {
        let mut document = Document::default();
        document.finding(self.headline());
        self.add_doubts(&mut document);
        metrics::add(&mut document, &self.rows, rows);
        if !self.chose_metrics {
            document.table(self.counter_table(rows));
            document.table(self.sample_table(rows));
        }
        self.add_occupancy_table(&mut document, rows);
        self.add_unavailable(&mut document);
        document
    }

    fn csv_arrays(&self) -> Vec<&'static str> {
        if self.chose_metrics { vec!["metrics"] } else { vec!["counters", "metrics", "samples"] }
    }
}

impl Printable for CounterPlan {
    fn document(&self, rows: usize) -> Document {
        let mut document = Document::default();
        document.finding(format!("Validate with {}.", self.counters.join(",")));
        if let Some(verified) = &self.verified {
            let (tone, label) = if verified.passed { (Tone::Good, "pass") } else { (Tone::Bad, "fail") };
            document.entry(tone, label, &verified.message, Vec::new());
        }
        if !self.unsupported.is_empty() {
            let text = format!(
                "rocprofiler-systems cannot sample performance counters on {}; counters for each dispatch may still work.",
                self.unsupported.join(", ")
            );
            document.entry(Tone::Warning, "warn", text, Vec::new());
        }
        for plan in self.architectures.iter().filter(|plan| !plan.listed) {
            let text =
                format!("{} is unlisted, so its category and counters are a guess.", plan.architecture);
            document.entry(Tone::Warning, "warn", text, Vec::new());
        }
        document.table(Table::of("Architectures", &self.architectures, rows, |plan| {
            vec![
                ("architecture", Cell::from(&*plan.architecture)),
                ("category", plan.category.into()),
                (
                    "supported",
                    if !plan.listed {
                        "unlisted"
                    } else if plan.supported {
                        "yes"
                    } else {
                        "no"
                    }
                    .into(),
                ),
                ("counters", plan.counters.join(",").into()),
            ]
        }));
        document.table(Table::of("Files to expect", &self.files, rows, |file| {
            vec![("pattern", Cell::from(&**file))]
        }));
        document
    }

    fn csv_arrays(&self) -> Vec<&'static str> {
        vec!["architectures"]
    }
}
