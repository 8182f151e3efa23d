//! A GPU's work: its dispatches and copies, seen alike.

use std::collections::BTreeMap;

use crate::base::ordering::sort_nearly_sorted;
use crate::trace::{Dispatches, Interval, Name, ProcessRecords, Want};

/// A dispatch or a copy of one process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Operation(u32);

/// Set for a copy. The other bits hold the row.
const COPY_BIT: u32 = 1 << 31;

impl Operation {
    pub fn dispatch(row: usize) -> Self {
        Self(row as u32)
    }

    pub fn copy(row: usize) -> Self {
        Self(row as u32 | COPY_BIT)
    }

    #[inline]
    pub fn is_copy(self) -> bool {
        self.0 & COPY_BIT != 0
    }

    /// In the dispatch or copy table.
    #[inline]
    pub fn row(self) -> usize {
        (self.0 & !COPY_BIT) as usize
    }

    #[inline]
    pub fn name(self, records: &ProcessRecords) -> Name {
        if self.is_copy() { &records.copies.name } else { &records.dispatches.name }.at(self.row())
    }

    /// Only for an operation that has usable times.
    #[inline(always)]
    pub fn interval(self, records: &ProcessRecords) -> Interval {
        let (dispatches, copies, row) = (&records.dispatches, &records.copies, self.row());
        if self.is_copy() {
            Interval { start: copies.start_ns.at(row), end: copies.end_ns.at(row) }
        } else {
            Interval { start: dispatches.start_ns.at(row), end: dispatches.end_ns.at(row) }
        }
    }

    #[inline]
    pub fn correlation_id(self, records: &ProcessRecords) -> i64 {
        if self.is_copy() { &records.copies.correlation_id } else { &records.dispatches.correlation_id }
            .at(self.row())
    }

    #[inline]
    pub fn stream_id(self, records: &ProcessRecords) -> i64 {
        if self.is_copy() { &records.copies.stream_id } else { &records.dispatches.stream_id }.at(self.row())
    }
}

/// What one process ran on one GPU.
pub(crate) struct GpuWork {
    pub agent_id: u32,
    /// Those with usable times, by start and then end. A copy between two GPUs is in both.
    pub operations: Vec<Operation>,
}

impl GpuWork {
    /// Without the copies as well, it holds kernels alone.
    pub fn want() -> Want {
        Dispatches::times() | Dispatches::agent_id
    }

    /// In order of agent. Records that are joined from several runs make no timeline, and give none.
    pub(super) fn of(records: &ProcessRecords) -> Vec<Self> {
        if records.process.replayed {
            return Vec::new();
        }
        let mut by_gpu: BTreeMap<u32, Vec<Operation>> = BTreeMap::new();
        for (agent_id, rows) in records.dispatches.agent_id.runs_of(records.dispatches.len()) {
            let operations = by_gpu.entry(agent_id).or_default();
            operations.reserve(rows.len());
            for row in rows {
                if records.dispatches.interval(row).is_some() {
                    operations.push(Operation::dispatch(row));
                }
            }
        }
        by_gpu.retain(|_, operations| !operations.is_empty());
        for (row, _) in records.copies.intervals() {
            for agent_id in records.copy_gpus(row) {
                by_gpu.entry(agent_id).or_default().push(Operation::copy(row));
            }
        }
        let sorted = |(agent_id, mut operations): (u32, Vec<Operation>)| {
            sort_nearly_sorted(&mut operations, |operation| operation.interval(records));
            Self { agent_id, operations }
        };
        by_gpu.into_iter().map(sorted).collect()
    }
}
