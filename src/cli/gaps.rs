//! `rocvet gaps`.

use clap::Args;

use super::Exit;
use super::args::{CaptureArgs, FilterArgs, OutputArgs};
use crate::analysis::gaps::Options;
use crate::analysis::ranks::with_waiting;
use crate::analysis::steps::steady_step;
use crate::assess::doubts::Doubted;
use crate::base::error::Result;
use crate::check::Figure;
use crate::derive::gaps::{Grouping, Layout};
use crate::output::steps::WithSteadyStep;
use crate::run::{Finished, Job};

#[derive(Args)]
#[command(after_help = "Examples:
  rocvet gaps out/
  rocvet gaps out/ --steady
  rocvet gaps out/ --start 20% --kernels-only
  rocvet gaps out/ --by launch --format csv")]
pub(super) struct Arguments {
    /// Leave copies out of the GPU's work
    #[arg(long)]
    kernels_only: bool,

    /// What makes one timeline
    #[arg(long, value_enum, default_value_t, value_name = "KEY")]
    by: Grouping,

    /// List this many longest gaps and transitions
    #[arg(long, value_name = "N", default_value = "10")]
    top: std::num::NonZeroUsize,

    /// Take quantiles from a sketch (within 0.8%)
    #[arg(long)]
    approximate: bool,

    #[command(flatten)]
    capture: CaptureArgs,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub(super) fn run(arguments: &Arguments) -> Result<Exit> {
    let layout = Layout { by: arguments.by, kernels_only: arguments.kernels_only };
    let options = Options {
        layout,
        approximate: arguments.approximate,
        top: arguments.top.get(),
        keeps_all_rows: arguments.output.format.is_for_programs(),
    };
    let settings = arguments.filter.settings()?;
    // A step's idle time is that of one process's GPU with its copies. Another layout asks about something else.
    let steady = (layout.by == Grouping::Gpu && !layout.kernels_only).then(|| steady_step(&settings.filter));
    let is_steady_only = settings.filter.steady;
    let capture = arguments.capture.open()?;
    let analysis = (steady, with_waiting(&options, capture.extent()));
    let analysis = Doubted::new(analysis, [Figure::IdleTime, Figure::Causes])?;
    let Some(Finished { output: (steady, gaps), warnings, .. }) =
        arguments.capture.run(&Job::new(&capture, settings), &analysis)?
    else {
        return Ok(Exit::DONE);
    };
    let exit = if gaps.gpus.unpacked.is_empty() { Exit::INCONCLUSIVE } else { Exit::DONE };
    let gaps = WithSteadyStep { whole: gaps, steady: steady.flatten(), is_steady_only };
    arguments.output.print(&gaps, &warnings.sentences(), capture.files(), Some(options.top))?;
    Ok(exit)
}
