//! Every built-in check, in the order of reports.

use super::capture;
use super::definition::Builtin;
use super::unified_memory;

#[rustfmt::skip]
pub(crate) const BUILTINS: &[&Builtin] = &[
    // The capture itself.
    &capture::has_records::BUILTIN,

    // A workload's expectations.

    // Counters.

    // Unified memory.
    &unified_memory::addresses::BUILTIN,
    &unified_memory::agents::BUILTIN,
    &unified_memory::dropped::BUILTIN,
    &unified_memory::present::BUILTIN,
    &unified_memory::limits::FAULTS,
    &unified_memory::limits::MIGRATED_BYTES,
    &unified_memory::limits::THRASHING,

    // SQL.
];
