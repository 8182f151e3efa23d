//! `rocvet diff`.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;

use super::Exit;
use super::args::{FilterArgs, OutputArgs};
use super::check::RuleArgs;
use crate::analysis::diff::{self, Options, Run, Scope};
use crate::analysis::filter::Filter;
use crate::check::Plan;
use crate::error::{Error, Result};
use crate::output::{Format, printable};
use crate::parallel;
use crate::read::Trace;
use crate::units::Share;

#[derive(Args)]
#[command(after_help = "Examples:
  rocvet diff --base before/ --new after/
  rocvet diff --base main/run* --new branch/run* --fail-above 5% --warmup 100
  rocvet diff --base main/run* --new branch/run* --fail-above 5% --format markdown -o comment.md

Exit codes: 0 passed, 1 slower than --fail-above allows, 3 inconclusive: a run is empty or fails a
check, the GPUs or the work differ, or the noise is too large.")]
pub(super) struct Arguments {
    /// The runs to compare against; each file or directory is one run
    #[arg(long, value_name = "TRACE", required = true, num_args = 1..)]
    base: Vec<PathBuf>,

    /// The runs to judge
    #[arg(long, value_name = "TRACE", required = true, num_args = 1..)]
    new: Vec<PathBuf>,

    /// Fail if the span, the idle time or the kernels got worse by more than this (5%), beyond noise
    #[arg(long, value_name = "PERCENT")]
    fail_above: Option<Share>,

    /// Judge a kernel on its own if it holds this much of the kernel time
    #[arg(long, value_name = "PERCENT", default_value = "1%")]
    min_share: Share,

    /// Compare runs on different GPU models, or on different numbers of GPUs
    #[arg(long)]
    allow_different_gpus: bool,

    /// Let the gate pass a new side that did far less work, or has almost none of the base's kernels
    #[arg(long)]
    allow_different_work: bool,

    /// Keep this many rows of each table [default: 15 for people, all in JSON and CSV]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,

    /// Drop each process's first N dispatches, and all that came before them
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Filters")]
    warmup: usize,

    /// Leave copies out of the GPU's work
    #[arg(long, help_heading = "Filters")]
    kernels_only: bool,

    /// Keep only these ranks
    #[arg(long, value_name = "N", value_delimiter = ',', help_heading = "Filters")]
    rank: Vec<u32>,

    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten, next_help_heading = "Checks that each run must pass")]
    rules: RuleArgs,
    #[command(flatten)]
    output: OutputArgs,
}

/// A run that is given twice would pass for a repeat without noise.
fn distinct<'a>(paths: &'a [PathBuf], warnings: &mut Vec<String>) -> Vec<&'a Path> {
    let mut seen = BTreeSet::new();
    let (first, again): (Vec<&Path>, Vec<&Path>) = paths
        .iter()
        .map(PathBuf::as_path)
        .partition(|path| path.canonicalize().map_or(true, |real| seen.insert(real)));
    warnings.extend(
        again.first().map(|path| format!("{} is given twice on one side, and counts once", path.display())),
    );
    first
}

/// A run, its files, and the reader's warnings.
type Measured = (Run, Vec<PathBuf>, Vec<String>);

/// A run is open only while it is measured, since that can take an unpacked copy.
fn measure(paths: &[&Path], ranks: &[u32], scope: &Scope, plan: &Plan) -> Result<Vec<Measured>> {
    let open = |path: &Path| Trace::open(&[path.to_owned()]);
    let measure = |(path, opened): (&Path, Option<Trace>)| {
        let mut trace = opened.map_or_else(|| open(path), Ok)?;
        trace.keep_ranks(ranks);
        let in_this_run =
            |error: Error| if error.path().is_some() { error } else { Error::file(path, error) };
        let (run, warnings) = scope.measure(path, &trace, plan).map_err(in_this_run)?;
        let warnings = warnings.iter().map(|warning| format!("{}: {warning}", path.display())).collect();
        Ok((run, trace.files().to_vec(), warnings))
    };
    // Runs are alike in size. Large ones take turns, so that memory follows one of them.
    let mut first = paths.first().map(|path| open(path)).transpose()?;
    let are_small = first.as_ref().is_some_and(Trace::is_small);
    let runs = paths.iter().map(|path| (*path, first.take()));
    if are_small { parallel::map(runs, measure) } else { runs.map(measure).collect() }
}

pub(super) fn run(arguments: &Arguments) -> Result<Exit> {
    let Arguments { base, new, fail_above, min_share, allow_different_gpus, .. } = arguments;
    let mut repeats = Vec::new();
    let [base, new] = [base, new].map(|paths| distinct(paths, &mut repeats));
    let checks = arguments.rules.options();
    let has_checks = !(checks.no_defaults && checks.rule_files.is_empty() && checks.only.is_empty());
    let plan = if has_checks { Plan::new(&checks)? } else { Plan { rules: Vec::new() } };
    let scope = Scope {
        filter: Filter { warmup: arguments.warmup, ..arguments.filter.filter()? },
        kernels_only: arguments.kernels_only,
        is_only_run: base.len() == 1 && new.len() == 1,
    };
    let (mut runs, mut inputs, mut about_runs) =
        (Vec::new(), [checks.rule_files, plan.files()].concat(), repeats);
    for (run, files, warnings) in measure(&[&base[..], &new].concat(), &arguments.rank, &scope, &plan)? {
        runs.push(run);
        inputs.extend(files);
        about_runs.extend(warnings);
    }
    let (base, new) = runs.split_at(base.len());
    let options = Options {
        fail_above: *fail_above,
        min_share: *min_share,
        allow_different_gpus: *allow_different_gpus,
        allow_different_work: arguments.allow_different_work,
    };
    let (mut diff, warnings) = diff::compare(base, new, &options);
    let (top, headline) = (arguments.top.map(NonZeroUsize::get), diff.headline());
    if let (Some(rows), Format::Json | Format::Csv) = (top, arguments.output.format) {
        diff.changes.keep_top(rows);
    }
    arguments.output.print(&diff, &[warnings, about_runs].concat(), &inputs, top)?;
    // CSV has no place for the verdict.
    if arguments.output.output.is_some() || arguments.output.format == Format::Csv {
        super::stderr::say(&headline);
        diff.reasons.iter().for_each(|reason| super::stderr::say(&printable(reason)));
    }
    Ok(diff.verdict.into())
}
