//! Totals over waves: cycles per scope, hits per point, lanes per memory instruction.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::markers::Label;
use super::stream::What;
use super::waves::Wave;

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct ScopeTotals {
    pub(crate) calls: u64,
    /// Counted apart, because their length is unknown.
    pub(crate) unclosed: u64,
    /// A recursive call adds nothing here: its caller already covers it.
    pub(crate) inclusive: u64,
    pub(crate) exclusive: u64,
    /// The sum, the least and the most of the calls' own inclusive cycles.
    pub(crate) sum: u64,
    pub(crate) min: Option<u64>,
    pub(crate) max: Option<u64>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct AddressTotals {
    pub(crate) blocks: u64,
    pub(crate) active_lanes: u64,
    pub(crate) lowest: Option<u64>,
    pub(crate) highest: Option<u64>,
}

/// A kernel and an id as well, because without debug information every load has the same label.
type Instruction = (Option<Arc<str>>, u32, Arc<Label>);

#[derive(Debug, Default)]
pub(crate) struct Summary {
    pub(crate) waves: u64,
    pub(crate) records: u64,
    pub(crate) trap_records: u64,
    pub(crate) scopes: FxHashMap<Arc<Label>, ScopeTotals>,
    pub(crate) points: BTreeMap<Arc<Label>, u64>,
    pub(crate) addresses: BTreeMap<Instruction, AddressTotals>,
}

impl Summary {
    pub(crate) fn add(&mut self, wave: &Wave) {
        self.waves += 1;
        self.records += wave.records as u64;
        let mut covered_until: FxHashMap<&Label, i64> = FxHashMap::default();
        for event in &wave.events {
            let label = Arc::clone(&event.label);
            match &event.what {
                What::Scope { end: None, .. } => self.scopes.entry(label).or_default().unclosed += 1,
                &What::Scope { end: Some(end), child_cycles } => {
                    let until = covered_until.entry(&event.label).or_insert(i64::MIN);
                    let is_outermost = event.time >= *until;
                    *until = end.max(*until);
                    self.scopes.entry(label).or_default().add(
                        end.abs_diff(event.time),
                        child_cycles,
                        is_outermost,
                    );
                }
                What::Point { .. } | What::Truncated => *self.points.entry(label).or_default() += 1,
                What::Addresses(block) => {
                    let totals = self.addresses.entry((wave.kernel.clone(), event.id, label)).or_default();
                    totals.blocks += 1;
                    totals.active_lanes += block.addresses.len() as u64;
                    // A struct buffer's addresses are incomplete, so they give no range.
                    let addresses = block.addresses.iter().copied().filter(|_| block.indices.is_none());
                    totals.lowest = addresses.clone().chain(totals.lowest).min();
                    totals.highest = addresses.chain(totals.highest).max();
                }
            }
        }
    }

    /// The scopes with the most exclusive cycles first.
    pub(crate) fn ranked_scopes(&self) -> Vec<(&Label, &ScopeTotals)> {
        let mut scopes: Vec<_> = self.scopes.iter().map(|(label, totals)| (&**label, totals)).collect();
        scopes.sort_by_key(|&(label, totals)| (std::cmp::Reverse(totals.exclusive), label));
        scopes
    }
}

impl ScopeTotals {
    fn add(&mut self, cycles: u64, child_cycles: u64, is_outermost: bool) {
        self.calls += 1;
        self.sum = self.sum.saturating_add(cycles);
        self.exclusive = self.exclusive.saturating_add(cycles.saturating_sub(child_cycles));
        if is_outermost {
            self.inclusive = self.inclusive.saturating_add(cycles);
        }
        self.min = Some(self.min.map_or(cycles, |min| min.min(cycles)));
        self.max = self.max.max(Some(cycles));
    }
}
