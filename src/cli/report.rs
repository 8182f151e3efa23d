//! `rocvet report`.

use std::path::PathBuf;

use clap::Args;

use super::args::{CaptureArgs, FilterArgs};
use super::check::RuleArgs;
use super::{Exit, stderr};
use crate::analysis::gaps;
use crate::assess::explain::{Explanation, Target};
use crate::assess::report::{self, Digest};
use crate::base::error::{Error, Result};
use crate::base::file;
use crate::base::text::listed;
use crate::check::Plan;
use crate::derive::filter::Filter;
use crate::derive::gaps::Layout;
use crate::output::html::{self, Contents};
use crate::run::{Finished, Job};

/// How many longest gaps and recurring transitions are listed.
const TOP: usize = 20;

#[derive(Args)]
#[command(
    mut_arg("kernel", |filter| filter.hide(true)),
    mut_arg("marker", |filter| filter.hide(true)),
    after_help = "Examples:
  rocvet report out/ --output report.html
  rocvet report out/ --rules rules.toml --output report.html
  rocvet report out/ --rank 3 --start 2s --end 2.5s --output detail.html

The exit code is 0 whatever the checks find; gate with `rocvet check`."
)]
pub(super) struct Arguments {
    /// The HTML file to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,

    /// The page's heading [default: the TRACE]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,

    /// Leave copies out of the GPU's work
    #[arg(long)]
    kernels_only: bool,

    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    capture: CaptureArgs,
    #[command(flatten)]
    filter: FilterArgs,
}

impl Arguments {
    fn title(&self) -> String {
        let name = |path: &PathBuf| {
            let full = path.canonicalize().unwrap_or_else(|_| path.clone());
            path.file_name().or(full.file_name()).unwrap_or(full.as_os_str()).to_string_lossy().into_owned()
        };
        self.title.clone().unwrap_or_else(|| listed(self.capture.paths.iter().map(name), 2))
    }
}

/// A page of nothing would still be green, since the checks cover the whole capture.
fn is_filtered_away(digest: &Digest, filter: &Filter) -> bool {
    let has_gpu_work = !digest.gaps.gpus.unpacked.is_empty()
        || digest.evidence.summary.gpus.iter().any(|gpu| gpu.dispatches + gpu.copies > 0);
    let chooses_gpus = !filter.gpus.is_empty() || !filter.agents.is_empty();
    !has_gpu_work && !filter.keeps_everything() && (chooses_gpus || digest.timeline.lanes.is_empty())
}

pub(super) fn run(arguments: &Arguments) -> Result<Exit> {
    let settings = arguments.filter.settings()?;
    let filter = settings.filter.clone();
    if filter.kernel.is_some() || filter.marker.is_some() {
        return Err(Error::usage(
            "a report shows all the work of a time: narrow it with --start and --end, or give --kernel and --marker to `summary` or `gaps`",
        ));
    }
    let plan = Plan::new(&arguments.rules.options())?;
    let capture = arguments.capture.open()?;
    let inputs = [&arguments.capture.paths, capture.files(), &arguments.rules.rules, &plan.files()].concat();
    // Before the long read, too.
    file::refuse_inputs(&arguments.output, &inputs)?;
    let layout = Layout { kernels_only: arguments.kernels_only, ..Layout::default() };
    // A reader of the page does not see the command line, so the page repeats these.
    let narrowed_by = arguments.filter.words(&arguments.capture.rank);
    let analysis =
        report::digest(gaps::Options { layout, top: TOP, ..Default::default() }, &plan, &settings)?;
    let Some(Finished { output: digest, warnings, .. }) =
        arguments.capture.run(&Job::new(&capture, settings), &analysis)?
    else {
        return Ok(Exit::DONE);
    };
    let (headline, warnings) = (digest.evidence.checks.headline(), warnings.sentences());
    for warning in &warnings {
        stderr::warn(warning);
    }
    if is_filtered_away(&digest, &filter) {
        stderr::say(
            "No GPU work matches the filters, so no report was written. `rocvet summary` lists the GPUs and their spans.",
        );
        return Ok(Exit::INCONCLUSIVE);
    }
    // The page is passed on, so its commands do not name this machine's paths.
    let target = Target::new(&["TRACE".into()], narrowed_by.clone());
    let explanation = Explanation::of(&digest.evidence, &target).with_headlines(&digest.evidence);
    let contents =
        Contents { title: arguments.title(), narrowed_by, digest, explanation, warnings: &warnings };
    file::write_to(Some(&arguments.output), &inputs, |out| {
        html::write(contents, out).map_err(Error::writing)
    })?;
    stderr::say(&format!("Wrote {} ({headline})", arguments.output.display()));
    Ok(Exit::DONE)
}
