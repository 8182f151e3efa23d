//! The tables of metrics, one for each topic, and the notes on their approximate values.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::key_cells;
use crate::analysis::counters::facts::{METRICS, Metric, Unit, quantity};
use crate::analysis::counters::{MetricRow, Rows};
use crate::base::shorten::listed_names;
use crate::base::text::listed;
use crate::output::{Cell, Document, Table, Tone};

/// A row for each group, and a column for each metric.
struct Topic {
    metrics: &'static [Metric],
    shown: Vec<Vec<MetricRow>>,
    left_out: usize,
    has_totals: bool,
}

impl Topic {
    fn add(&mut self, group: &[MetricRow], most: usize) {
        let own = group.iter().filter(|row| self.metrics.iter().any(|metric| metric.name == row.metric));
        if own.clone().next().is_none() {
            return;
        }
        self.has_totals |= own.clone().any(|row| row.unit == Unit::Bytes && row.dispatches > 1);
        if self.shown.len() < most {
            self.shown.push(own.cloned().collect());
        } else {
            self.left_out += 1;
        }
    }

    fn table(&self) -> Table {
        let totals = if self.has_totals { ", with the bytes of all dispatches added up" } else { "" };
        let table =
            Table::of(format!("{}{totals}", self.metrics[0].topic), &self.shown, usize::MAX, |group| {
                let mut cells: Vec<(&str, Cell)> = key_cells(&group[0].key);
                cells.push(("dispatches", group.iter().map(|row| row.dispatches).max().into()));
                cells.extend(self.metrics.iter().map(|metric| {
                    let row = group.iter().find(|row| row.metric == metric.name);
                    (metric.label.as_str(), row.map(value).map_or(Cell::Missing, Cell::Number))
                }));
                cells
            });
        Table { left_out: self.left_out, ..table }
    }
}

fn value(row: &MetricRow) -> String {
    match quantity(row.value, row.unit) {
        text if !row.approximate => text,
        text if text.starts_with('<') => "~0%".to_owned(),
        text if text.starts_with('>') => "~100%".to_owned(),
        text => format!("~{text}"),
    }
}

/// A kernel, one of its metrics, and the notes on a value of that.
type Noted = (Arc<str>, &'static str, Arc<[String]>);

fn add_notes(document: &mut Document, all: &[Noted]) {
    let mut by_note: BTreeMap<&str, Vec<&Noted>> = BTreeMap::new();
    for noted @ (_, _, notes) in all {
        for note in notes.iter() {
            by_note.entry(note).or_default().push(noted);
        }
    }
    for (note, noted) in by_note {
        let metrics = BTreeSet::from_iter(noted.iter().map(|(_, metric, _)| *metric));
        let mut seen = FxHashSet::default();
        let kernels =
            Vec::from_iter(noted.iter().map(|(kernel, ..)| &**kernel).filter(|kernel| seen.insert(*kernel)));
        let spares_some =
            all.iter().any(|(kernel, metric, _)| metrics.contains(metric) && !seen.contains(&**kernel));
        let whose =
            if spares_some { format!(" of {}", listed_names(&kernels, 32, 3)) } else { String::new() };
        let labels =
            METRICS.iter().filter(|metric| metrics.contains(&*metric.name)).map(|metric| &metric.label);
        let labels = listed(BTreeSet::from_iter(labels), usize::MAX);
        document.entry(Tone::Quiet, "~", format!("{labels}{whose}: {note}."), Vec::new());
    }
}

pub(super) fn add(document: &mut Document, rows: &Rows, most: usize) {
    let topic = |metrics| Topic { metrics, shown: Vec::new(), left_out: 0, has_totals: false };
    let mut topics = Vec::from_iter(METRICS.chunk_by(|a, b| a.topic == b.topic).map(topic));
    let (mut noted, mut seen) = (Vec::new(), FxHashSet::default());
    for group in rows.metrics_by_group() {
        for topic in &mut topics {
            topic.add(&group, most);
        }
        let all = group.into_iter().map(|row| (row.key.kernel, row.metric, row.notes));
        noted.extend(all.filter(|one: &Noted| seen.insert(one.clone())));
    }
    for topic in topics {
        document.table(topic.table());
    }
    add_notes(document, &noted);
}
