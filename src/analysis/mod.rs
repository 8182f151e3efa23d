//! Pure functions from a trace to a result. An analysis never opens a file or prints.

pub(crate) mod counters;
pub(crate) mod diff;
pub(crate) mod durations;
pub(crate) mod filter;
pub(crate) mod gaps;
pub(crate) mod intervals;
pub(crate) mod launches;
pub(crate) mod ordering;
pub(crate) mod report;
mod sketch;
pub(crate) mod summary;
pub(crate) mod unified_memory;
