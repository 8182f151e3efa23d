//! Analyze and validate AMD GPU profiles: rocpd databases and the other rocprof outputs.
//!
//! ```
//! use rocvet::Verdict;
//!
//! let trace = rocvet::open("testdata/stream-reuse")?;
//!
//! let dispatches = rocvet::frame::table(&trace, "dispatch")?;
//! let longest_ns = dispatches.column("duration_ns")?.i64()?.iter().flatten().max();
//! println!("{} dispatches, the longest of {longest_ns:?} ns", dispatches.height());
//! assert_eq!(dispatches.height(), 22);
//!
//! let report = trace.check_with(["testdata/stream-reuse.toml"])?;
//! for check in &report.checks {
//!     println!("{} {}: {}", check.status, check.id, check.message);
//! }
//! assert_eq!(report.verdict, Verdict::Pass);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The library gives a capture's tables and its verdict. The other analyses are those of the
//! `rocvet` command, whose `--format json` is as stable as this API.
#![warn(missing_docs)]

mod analysis;
mod api;
mod check;
mod cli;
mod error;
mod export;
pub mod frame;
mod output;
mod parallel;
mod read;
mod scrub;
mod sql;
mod sqtt;
mod trace;
mod units;

pub use api::{open, open_all};
pub use check::{Outcome, Report, Status, Verdict};
#[doc(hidden)]
pub use cli::main as run_command_line;
pub use error::{Error, Result};
pub use read::Trace;
