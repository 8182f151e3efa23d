//! Walks a lane's work in order of start, and finds where there is none.

use super::sweep::{Operation, Sweep, Swept};
use crate::analysis::intervals::Coverage;
use crate::trace::Interval;

/// A gap whose causes are not yet known.
#[derive(Clone, Copy)]
pub(super) struct Pause {
    pub interval: Interval,
    pub before: Operation,
    pub after: Operation,
}

pub(crate) struct Totals {
    pub span: Interval,
    pub busy_ns: i64,
    pub idle_ns: i64,
    pub dispatches: u64,
    pub copies: u64,
    pub communication_kernels: u64,
    pub communication_ns: i64,
    pub exposed_communication_ns: i64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Walk {
    busy: Coverage,
    communication: Coverage,
    computation: Coverage,
    with_communication: Coverage,
    idle_ns: i64,
    dispatches: u64,
    copies: u64,
    communication_kernels: u64,
    first_start: Option<i64>,
    /// The operation that reaches furthest so far, its end, and whether it is in a kept range.
    latest: Option<(Operation, i64, bool)>,
}

impl Walk {
    /// Takes a lane's next operations.
    ///
    /// Work that a kernel or marker filter leaves out still keeps the GPU busy, so it never turns
    /// into a gap. A gap counts if a kept operation ends it, and if the one before it was launched
    /// in a kept range too.
    #[inline]
    pub fn advance(&mut self, sweep: &Sweep, operations: &[Operation], mut on_pause: impl FnMut(Pause)) {
        for &operation in operations {
            let Swept { selection, is_communication, .. } = &sweep.processes[operation.process()];
            let Some(interval) = selection.clip(sweep.interval(operation)) else { continue };
            let name = sweep.name(operation);
            let in_range = selection.launched_in_range(sweep.correlation_id(operation));
            let kept = in_range
                && if operation.is_copy() {
                    sweep.options.filter.kernel.is_none()
                } else {
                    selection.kernel(name)
                };
            if kept {
                if let Some((before, end, true)) = self.latest
                    && interval.start > end
                {
                    self.first_start.get_or_insert(end);
                    self.idle_ns += interval.start - end;
                    on_pause(Pause {
                        interval: Interval { start: end, end: interval.start },
                        before,
                        after: operation,
                    });
                }
                self.first_start.get_or_insert(interval.start);
                self.busy.add(interval);
                *if operation.is_copy() { &mut self.copies } else { &mut self.dispatches } += 1;
            }
            if self.latest.is_none_or(|(_, end, _)| interval.end >= end) {
                self.latest = Some((operation, interval.end, in_range));
            }
            if !operation.is_copy() && !is_communication.at(name) {
                self.computation.add(interval);
                self.with_communication.add(interval);
            } else if !operation.is_copy() && kept {
                self.communication_kernels += 1;
                self.communication.add(interval);
                self.with_communication.add(interval);
            }
        }
    }

    /// `None` if the filter kept none of the work.
    pub fn totals(self) -> Option<Totals> {
        Some(Totals {
            span: Interval { start: self.first_start?, end: self.busy.reach },
            busy_ns: self.busy.length,
            idle_ns: self.idle_ns,
            dispatches: self.dispatches,
            copies: self.copies,
            communication_kernels: self.communication_kernels,
            communication_ns: self.communication.length,
            exposed_communication_ns: self.with_communication.length - self.computation.length,
        })
    }
}
