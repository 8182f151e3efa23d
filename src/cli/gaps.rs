//! `rocvet gaps`.

use clap::Args;
use regex::Regex;

use super::Exit;
use super::args::{FilterArgs, OutputArgs, TraceArgs};
use crate::analysis::gaps::{self, COMMUNICATION_KERNELS, Grouping, Options};
use crate::error::Result;

#[derive(Args)]
#[command(after_help = "Examples:
  rocvet gaps out/
  rocvet gaps out/ --start 20% --kernels-only
  rocvet gaps out/ --by launch --format csv")]
pub(super) struct Arguments {
    /// Leave copies out of the GPU's work
    #[arg(long)]
    kernels_only: bool,

    /// What makes one timeline
    #[arg(long, value_enum, default_value_t, value_name = "KEY")]
    by: Grouping,

    /// The kernels that are communication
    #[arg(long, value_name = "REGEX", default_value = COMMUNICATION_KERNELS)]
    communication: Regex,

    /// List this many longest gaps and transitions
    #[arg(long, value_name = "N", default_value = "10")]
    top: std::num::NonZeroUsize,

    /// Take quantiles from a sketch (within 0.8%)
    #[arg(long)]
    approximate: bool,

    #[command(flatten)]
    trace: TraceArgs,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub(super) fn run(arguments: &Arguments) -> Result<Exit> {
    let options = Options {
        by: arguments.by,
        kernels_only: arguments.kernels_only,
        communication: arguments.communication.clone(),
        filter: arguments.filter.filter()?,
        approximate: arguments.approximate,
        top: arguments.top.get(),
    };
    let trace = arguments.trace.open()?;
    let (gaps, warnings) = gaps::analyze(&trace, &options)?;
    arguments.output.print(&gaps, &warnings, trace.files(), Some(options.top))?;
    Ok(if gaps.gpus.is_empty() { Exit::INCONCLUSIVE } else { Exit::DONE })
}
