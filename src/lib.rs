//! Analyze and validate AMD GPU profiles.
#![allow(dead_code)]

mod analysis;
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

#[doc(hidden)]
pub use cli::main as run_command_line;
pub use error::{Error, Result};
pub use read::Trace;
