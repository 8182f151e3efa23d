//! `rocvet explain`, which a bare path runs too.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use super::Exit;
use super::args::{CaptureArgs, FilterArgs, OutputArgs};
use crate::analysis::hotspots::{self, Hotspots};
use crate::analysis::summary;
use crate::assess::doubts;
use crate::assess::explain::rules::RULES;
use crate::assess::explain::{Evidence, Explanation, RunLine, Target, evidence};
use crate::base::error::{Error, Result};
use crate::base::verdict::{Status, Verdict};
use crate::check::{self, Figure, Plan};
use crate::derive::Settings;
use crate::output::explain::{MOST_ADVICE, RuleList};
use crate::read::Trace;
use crate::read::code_profile::CodeProfiles;
use crate::run::{Analysis, Finished, Job, Reading};
use crate::trace::Want;

#[derive(Args)]
#[command(
    mut_arg("kernel", |filter| filter.hide(true)),
    mut_arg("marker", |filter| filter.hide(true)),
    after_help = "Examples:
  rocvet out/
  rocvet explain out/ --format json
  rocvet explain --list

The exit code is 0 whatever the checks find; gate with `rocvet check`."
)]
pub(super) struct Arguments {
    /// Describe every kind of advice
    #[arg(long, conflicts_with = "paths")]
    list: bool,

    /// Show people this many pieces of advice [default: 4]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,

    #[command(flatten)]
    capture: CaptureArgs,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    output: OutputArgs,
}

fn run_line(
    paths: &[PathBuf],
    arguments: &Arguments,
    settings: &Settings,
    analysis: &impl Analysis<Output = Evidence>,
) -> Result<RunLine> {
    let (capture, target) = (Trace::open(paths)?, Target::new(paths, arguments.filter.words(&[])));
    let explanation = Explanation::of(&Job::new(&capture, settings.clone()).run(analysis)?.output, &target);
    Ok(RunLine {
        paths: paths.iter().map(|path| path.display().to_string()).collect(),
        verdict: explanation.verdict,
        scope: explanation.scope,
        total_ns: explanation.total_ns.filter(|_| !explanation.has_bad_times),
        command: target.command("explain", &[]),
    })
}

/// An explanation, with its warnings and the files that it was read from.
struct Explained {
    explanation: Explanation,
    warnings: Vec<String>,
    inputs: Vec<PathBuf>,
}

/// `None` in a part of a cluster job that prints no result.
fn explain_trace(arguments: &Arguments, capture: &Trace, target: &Target) -> Result<Option<Explained>> {
    let (settings, plan) = (arguments.filter.settings()?, Plan::new(&check::Options::default())?);
    if settings.filter.kernel.is_some() || settings.filter.marker.is_some() {
        return Err(Error::usage(
            "explain accounts for all the work of a time: narrow it with --start and --end, or name the steps with --step",
        ));
    }
    // No quantile is shown, so no duration need be kept for one.
    let sections = {
        use summary::Section::*;
        vec![Gpus, Categories, Kernels, Calls]
    };
    let summary = summary::Options { sections, approximate: true, ..Default::default() };
    let analysis =
        evidence(&plan, &settings, summary, Reading(Want::NOTHING))?.then(|(evidence, ()), _| evidence);
    let Some(Finished { output: evidence, warnings, separate_runs }) =
        arguments.capture.run(&Job::new(capture, settings.clone()), &analysis)?
    else {
        return Ok(None);
    };
    let inputs = capture.files().to_vec();
    if let Some(separate) = separate_runs {
        let lines = separate.runs.iter().map(|paths| run_line(paths, arguments, &settings, &analysis));
        let explanation = Explanation::of_runs(lines.collect::<Result<_>>()?);
        return Ok(Some(Explained { explanation, warnings: Vec::new(), inputs }));
    }
    let explanation = Explanation::of(&evidence, target).with_headlines(&evidence);
    let mut warnings = warnings.sentences();
    // A failed check is the first advice already.
    for check in evidence.checks.checks.iter().filter(|check| check.status == Status::Fail) {
        warnings.retain(|warning| !warning.ends_with(&format!("check {})", check.id)));
    }
    if explanation.verdict != Verdict::Fail {
        let figures = [Figure::KernelTimes, Figure::IdleTime, Figure::Causes, Figure::Ranks];
        warnings.extend(doubts::of_report(&evidence.checks, &figures));
    }
    Ok(Some(Explained { explanation, warnings, inputs }))
}

pub(super) fn run(arguments: &Arguments) -> Result<Exit> {
    if arguments.list {
        arguments.output.print(&RuleList { advice: RULES }, &[], &[], None)?;
        return Ok(Exit::DONE);
    }
    let paths = &arguments.capture.paths;
    let target = Target::new(paths, arguments.filter.words(&arguments.capture.rank));
    let has_samples = CodeProfiles::are_in(paths);
    let explained = match arguments.capture.open() {
        Err(_) if has_samples => Some(Explained {
            explanation: Explanation::without_trace(),
            warnings: Vec::new(),
            inputs: Vec::new(),
        }),
        capture => explain_trace(arguments, &capture?, &target)?,
    };
    let Some(Explained { mut explanation, mut warnings, mut inputs }) = explained else {
        return Ok(Exit::DONE);
    };
    if has_samples && explanation.runs.is_empty() {
        let profiles = CodeProfiles::read(paths)?;
        explanation
            .add_hotspots(&Hotspots::of(&profiles, &hotspots::Options::default(), &mut warnings), &target);
        inputs.extend(profiles.files);
    }
    let rows = arguments.top.map_or(MOST_ADVICE, usize::from);
    arguments.output.print(&explanation, &warnings, &inputs, Some(rows))?;
    Ok(if explanation.is_empty() { Exit::INCONCLUSIVE } else { Exit::DONE })
}
