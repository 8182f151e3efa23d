//! Evaluates a metric's formula over dispatches, and keeps track of what must be said of the result.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::facts::{Metric, name_to_collect};
use super::formula::{Bound, Expr};
use super::metrics::{Choice, Chooser, Lack};
use super::sheet::{DURATION, Gpu, Mark, Sheet};

const SEPARATE_RUNS: &str = "the inputs come from separate runs of the program";
const ESTIMATED: &str =
    "no dispatch has all the inputs, so they come from separate dispatches of the same size";
const PARTIAL: &str = "the total covers only the dispatches that have its counters";
const BY_DURATION: &str = "the profiler's percentages for each dispatch were averaged by duration";
const ALL_ALIKE: &str =
    "the profiler's percentages were averaged with equal weights, since there are no durations";

/// A metric, ready to be read from the rows of one GPU.
pub(crate) struct Evaluator<'a> {
    sheet: &'a Sheet,
    sum: Bound<'a>,
    per: Bound<'a>,
    is_ratio: bool,
    /// Those of the formula and of its inputs, the withholding ones first.
    marks: Vec<Mark>,
    pub formula: String,
    /// If the profiler computed it for each dispatch: how several are averaged.
    pub averaging: Option<&'static str>,
    /// The first counter of the formula.
    pub subject: String,
}

/// What must be said of a [`Total`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Remarks {
    /// A bit for each of the evaluator's marks that applied.
    marks: u64,
    is_estimated: bool,
    is_partial: bool,
}

/// A metric over some rows.
#[derive(Default)]
pub(crate) struct Total {
    pub sums: Sums,
    pub remarks: Remarks,
}

impl<'a> Evaluator<'a> {
    pub fn new(metric: &Metric, gpu: &Gpu, sheet: &'a Sheet) -> Result<Self, Lack> {
        Self::of_choice(Chooser { gpu, sheet }.choose(metric)?, sheet)
    }

    /// One counter, as it is.
    pub fn of_counter(counter: &str, sheet: &'a Sheet) -> Result<Self, Lack> {
        let (sum, text) = (Expr::Leaf(counter.to_owned()), counter.to_owned());
        let choice = Choice { sum, per: None, text, is_ready_made: false, caveats: Vec::new() };
        Self::of_choice(choice, sheet).map_err(|_| Lack::of(vec![name_to_collect(counter)]))
    }

    pub(super) fn of_choice(choice: Choice, sheet: &'a Sheet) -> Result<Self, Lack> {
        let Choice { sum, per, text, is_ready_made, caveats } = choice;
        let binding = sheet.bind([&sum, per.as_ref().unwrap_or(&Expr::Number(0.0))]);
        let binding = binding.ok_or_else(|| Lack::because("its counters are missing"))?;
        let mut marks: Vec<Mark> = caveats.into_iter().map(Mark::caveat).collect();
        for (position, column) in binding.columns.iter().enumerate() {
            if binding.columns[..position].iter().all(|earlier| earlier.counter != column.counter) {
                marks.extend(column.marks.iter().cloned());
            }
        }
        marks.extend((!binding.is_one_run()).then(|| Mark::caveat(SEPARATE_RUNS)));
        marks.sort_by_key(|mark| !mark.withholds);
        marks.truncate(u64::BITS as usize);
        let is_timed = binding.columns.iter().any(|column| column.counter == DURATION);
        let averaging = is_ready_made.then_some(if is_timed { BY_DURATION } else { ALL_ALIKE });
        let subject = binding.columns.first().map(|column| column.source().to_owned()).unwrap_or_default();
        let (is_ratio, [sum, per]) = (per.is_some(), binding.exprs);
        Ok(Self { sheet, sum, per, is_ratio, marks, formula: text, averaging, subject })
    }

    fn sums(&self, sum: f64, per: f64, dispatches: usize) -> Option<Sums> {
        let (count, dispatches) = (dispatches as f64, dispatches as u64);
        let per_all = self.is_ratio.then_some(per * count);
        (sum + per).is_finite().then_some(Sums { sum: sum * count, per: per_all, dispatches })
    }

    /// Whatever its marks say. `None` if the row lacks an input.
    #[inline]
    pub fn at(&self, row: usize) -> Option<Sums> {
        self.sums(self.sum.at(row), self.per.at(row), 1)
    }

    /// Whether anything is said of this row in particular, or it cannot be used.
    pub(super) fn is_marked(&self, row: u32) -> bool {
        self.marks.iter().any(|mark| (mark.withholds || mark.rows.is_some()) && mark.covers(row))
    }

    /// Notes the marks of a row, and says whether it can be used.
    #[inline]
    fn admit(&self, row: u32, remarks: &mut Remarks) -> bool {
        for (position, mark) in self.marks.iter().enumerate().filter(|(_, mark)| mark.covers(row)) {
            remarks.marks |= 1 << position;
            if mark.withholds {
                return false;
            }
        }
        true
    }

    /// Over the rows that have every input. If there is none, the counters were multiplexed: each
    /// input is then its mean over the dispatches of one size.
    pub fn total(&self, rows: &[u32]) -> Total {
        let mut total = Total::default();
        for row in rows {
            if let Some(more) = self.at(*row as usize).filter(|_| self.admit(*row, &mut total.remarks)) {
                total.sums.add(more);
            }
        }
        if total.sums.dispatches == 0 && total.remarks.marks == 0 && rows.len() > 1 {
            self.estimate(rows, &mut total);
        }
        total.remarks.is_partial = !self.is_ratio && total.sums.dispatches < rows.len() as u64;
        total
    }

    fn estimate(&self, rows: &[u32], total: &mut Total) {
        let mut by_size: FxHashMap<u64, Vec<u32>> = FxHashMap::default();
        for row in rows.iter().filter(|row| self.admit(**row, &mut total.remarks)) {
            by_size.entry(self.sheet.launches[*row as usize].work).or_default().push(*row);
        }
        for rows in by_size.values() {
            if let Some(more) = self.sums(self.sum.at_means(rows), self.per.at_means(rows), rows.len()) {
                total.sums.add(more);
            }
        }
        total.remarks.is_estimated = true;
    }

    fn applied(&self, remarks: Remarks) -> impl Iterator<Item = &Mark> {
        let marks = self.marks.iter().enumerate();
        marks.filter_map(move |(position, mark)| (remarks.marks >> position & 1 == 1).then_some(mark))
    }

    /// Why dispatches were left out, if any were.
    pub fn fault(&self, remarks: Remarks) -> Option<&str> {
        self.applied(remarks).find(|mark| mark.withholds).map(|mark| mark.text.as_str())
    }

    /// Why a total is approximate.
    pub fn notes(&self, remarks: Remarks) -> Vec<String> {
        let mut notes: Vec<String> = Vec::new();
        for mark in self.applied(remarks) {
            let note = if mark.withholds {
                format!("some dispatches are left out, since {}", mark.text)
            } else {
                mark.text.clone()
            };
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
        notes.extend(remarks.is_estimated.then(|| ESTIMATED.to_owned()));
        notes.extend((remarks.is_partial && self.fault(remarks).is_none()).then(|| PARTIAL.to_owned()));
        notes
    }
}

/// A metric over some dispatches: a ratio of sums, not a mean of ratios.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, bitcode::Encode, bitcode::Decode)]
pub(crate) struct Sums {
    sum: f64,
    per: Option<f64>,
    pub dispatches: u64,
}

impl Sums {
    #[inline]
    pub fn add(&mut self, more: Self) {
        self.sum += more.sum;
        self.per = more.per.map(|per| per + self.per.unwrap_or(0.0)).or(self.per);
        self.dispatches += more.dispatches;
    }

    /// `None` for a share of nothing.
    pub fn value(self) -> Option<f64> {
        Some(self.sum / self.per.unwrap_or(1.0)).filter(|value| value.is_finite() && self.dispatches > 0)
    }
}
