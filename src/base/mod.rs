//! What every other folder may use: errors, units, text, verdicts, threads and safe output files.

pub(crate) mod durations;
pub(crate) mod error;
pub(crate) mod file;
pub(crate) mod ordering;
pub(crate) mod packed;
pub(crate) mod pairs;
pub(crate) mod parallel;
pub(crate) mod shorten;
mod sketch;
pub(crate) mod temporary;
pub(crate) mod text;
pub(crate) mod units;
pub(crate) mod verdict;
