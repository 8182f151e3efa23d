//! The capture is not empty.

use crate::check::{Builtin, Check, Finding, Subject};
use crate::error::Result;
use crate::trace::{Allocations, Calls, Copies, Dispatches, Markers, Samples, Want};
use crate::units::counted;

pub(crate) const BUILTIN: Builtin = Builtin {
    id: "has-records",
    is_default: true,
    on_dispatches: false,
    about: "Fails if a process has no records, or has no dispatches although kernel tracing was on.",
    settings: &[],
    build: |_| Ok(Box::new(HasRecords)),
};

struct HasRecords;

impl Check for HasRecords {
    fn want(&self) -> Want {
        Dispatches::start_ns
            | Calls::start_ns
            | Markers::start_ns
            | Copies::start_ns
            | Allocations::start_ns
            | Samples::start_ns
    }

    fn judge(&self, subject: &Subject) -> Result<Finding> {
        let records: usize = subject.tables.all().iter().map(|table| table.row_count()).sum();
        Ok(
            if subject.dispatches.is_empty()
                && subject.process.trace_switches.contains("ROCPROF_KERNEL_TRACE")
            {
                Finding::fail("kernel tracing was on, but there is no dispatch")
            } else if records == 0 {
                Finding::fail("there are no records")
            } else {
                Finding::pass(counted(records, "record"))
            },
        )
    }
}
