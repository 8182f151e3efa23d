//! `rocvet report`.

use std::path::PathBuf;

use clap::Args;
use regex::Regex;

use super::args::{FilterArgs, TraceArgs};
use super::check::RuleArgs;
use super::{Exit, stderr};
use crate::analysis::filter::{Filter, Moment};
use crate::analysis::gaps::{self, COMMUNICATION_KERNELS};
use crate::analysis::{counters, report, unified_memory};
use crate::check::Plan;
use crate::error::{Error, Result};
use crate::output::html::{self, Contents};
use crate::output::{Document, Printable, file};
use crate::read::Trace;
use crate::units::listed;

/// How many longest gaps, recurring transitions and address ranges are listed.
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

    /// The kernels that are communication
    #[arg(long, value_name = "REGEX", default_value = COMMUNICATION_KERNELS)]
    communication: Regex,

    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    trace: TraceArgs,
    #[command(flatten)]
    filter: FilterArgs,
}

impl Arguments {
    fn title(&self) -> String {
        let name = |path: &PathBuf| {
            let full = path.canonicalize().unwrap_or_else(|_| path.clone());
            path.file_name().or(full.file_name()).unwrap_or(full.as_os_str()).to_string_lossy().into_owned()
        };
        self.title.clone().unwrap_or_else(|| listed(self.trace.paths.iter().map(name), 2))
    }

    /// A reader of the page does not see the command line, so the page repeats these.
    fn narrowed_by(&self, filter: &Filter) -> Vec<String> {
        let list = |flag, ids: &[u32]| (!ids.is_empty()).then(|| format!("--{flag} {}", listed(ids, 16)));
        let edge = |flag, moment| match moment? {
            Moment::After(time) => Some(format!("--{flag} {time}")),
            Moment::Through(share) => Some(format!("--{flag} {share}")),
            Moment::At(timestamp) => Some(format!("--{flag} @{timestamp}")),
        };
        let options = [
            list("rank", &self.trace.rank),
            list("gpu", &filter.gpus),
            list("agent", &filter.agents),
            edge("start", filter.start),
            edge("end", filter.end),
        ];
        options.into_iter().flatten().collect()
    }
}

fn counter_section(trace: &Trace, filter: &Filter) -> Result<Document> {
    let options = counters::Options { filter: filter.clone(), ..Default::default() };
    Ok(counters::analyze(trace, &options)?.0.document(html::MOST_ROWS))
}

fn unified_memory_section(trace: &Trace) -> Result<Document> {
    let analysis = unified_memory::Analysis { most_ranges: TOP, with_amd_reports: false };
    Ok(analysis.run(trace)?.0.document(html::MOST_ROWS))
}

pub(super) fn run(arguments: &Arguments) -> Result<Exit> {
    let filter = arguments.filter.filter()?;
    if filter.kernel.is_some() || filter.marker.is_some() {
        return Err(Error::usage(
            "a report shows all the work of a time: narrow it with --start and --end, or give --kernel and --marker to `summary` or `gaps`",
        ));
    }
    let plan = Plan::new(&arguments.rules.options())?;
    let trace = arguments.trace.open()?;
    let inputs = [&arguments.trace.paths, trace.files(), &arguments.rules.rules, &plan.files()].concat();
    // Before the long read, too.
    file::refuse_inputs(&arguments.output, &inputs)?;
    let options = gaps::Options {
        kernels_only: arguments.kernels_only,
        communication: arguments.communication.clone(),
        filter,
        top: TOP,
        ..Default::default()
    };
    let (digest, warnings) = report::analyze(&trace, &options, &plan)?;
    let headline = digest.checks.headline();
    let counters = digest.has_counters.then(|| counter_section(&trace, &options.filter)).transpose()?;
    let unified_memory = digest.has_unified_memory.then(|| unified_memory_section(&trace)).transpose()?;
    warnings.iter().for_each(|warning| stderr::warn(warning));
    let contents = Contents {
        title: arguments.title(),
        narrowed_by: arguments.narrowed_by(&options.filter),
        digest,
        counters,
        unified_memory,
        warnings: &warnings,
    };
    file::write_to(Some(&arguments.output), &inputs, |out| {
        html::write(contents, out).map_err(Error::writing)
    })?;
    stderr::say(&format!("Wrote {} ({headline})", arguments.output.display()));
    Ok(Exit::DONE)
}
