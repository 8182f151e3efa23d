//! Every built-in check, in the order of reports.

use super::capture;
use super::definition::Builtin;

#[rustfmt::skip]
pub(crate) const BUILTINS: &[&Builtin] = &[
    // The capture itself.
    &capture::has_records::BUILTIN,

    // A workload's expectations.

    // Counters.

    // Unified memory.

    // SQL.
];
