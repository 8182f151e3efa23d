//! All that the rules look at, from one reading of the capture.

use super::survey::{Survey, Surveying};
use crate::analysis::counters::CounterReport;
use crate::analysis::critical_path::{Dependencies, Graph};
use crate::analysis::ranks::{CompareRanks, Ranks};
use crate::analysis::roofline::{self, Roofline};
use crate::analysis::steps::{self, KindRow, StepReport};
use crate::analysis::summary::{self, Summary};
use crate::analysis::unified_memory::{self, UnifiedMemory};
use crate::assess;
use crate::assess::late_start::LateStart;
use crate::base::error::Result;
use crate::base::verdict::Status;
use crate::check::{Figure, Plan, Report};
use crate::derive::Settings;
use crate::run::Analysis;
use crate::trace::Profiler;

/// How many address ranges of unified memory are kept.
const MOST_RANGES: usize = 20;

pub(crate) struct Evidence {
    pub checks: Report,
    pub summary: Summary,
    pub steps: StepReport,
    pub ranks: Ranks,
    pub graph: Graph,
    pub roofline: Roofline,
    pub counters: CounterReport,
    pub unified_memory: UnifiedMemory,
    /// Whose options the hints name.
    pub(super) profiler: Profiler,
    /// Whether `--steady` was given, which makes repeats the scope as well.
    keeps_steady: bool,
    /// For each process.
    pub(super) surveys: Vec<Survey>,
}

/// `further` runs in the same reading. It starts before the shorter parts, so it may be a long one.
pub(crate) fn evidence<'a, A: Analysis>(
    plan: &'a Plan,
    settings: &Settings,
    summary: summary::Options,
    further: A,
) -> Result<impl Analysis<Output = (Evidence, A::Output)> + use<'a, A>> {
    let counters = assess::counters::checked(roofline::Options::counters(), settings)?;
    let unified_memory = unified_memory::Options { most_ranges: MOST_RANGES, with_amd_reports: false };
    // Nested tuples would leave a thread idle at the end of each. The search for steps is first, so that
    // its memory is free again before the graph is whole.
    let all = (
        steps::Options { lists_steps: true },
        further,
        Dependencies { with_steps: true },
        CompareRanks,
        Surveying,
        LateStart,
        plan,
        summary,
        roofline::Options::default().beside(counters),
        unified_memory,
    );
    let keeps_steady = settings.filter.steady;
    Ok(all.then(
        move |(
            steps,
            further,
            graph,
            ranks,
            (surveys, profiler),
            (),
            checks,
            summary,
            (roofline, counters),
            memory,
        ),
              warnings| {
            let evidence = Evidence {
                checks,
                summary,
                steps,
                ranks,
                graph,
                roofline,
                counters,
                unified_memory: memory.own,
                surveys,
                profiler,
                keeps_steady,
            };
            warnings.extend(evidence.warnings());
            (evidence, further)
        },
    ))
}

impl Evidence {
    fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::from_iter(self.graph.left_out.clone().filter(|_| !self.is_serialized()));
        if self.steps.has_pattern && self.steps.kinds.is_empty() {
            warnings.push("--step finds no range in which GPU work was launched, so there are no steps; `rocvet summary --section markers` lists the ranges".to_owned());
        }
        warnings
    }

    /// The step that describes the run, if there is one.
    pub(super) fn step(&self) -> Option<&KindRow> {
        let kind = self.steps.kinds.first()?;
        ((kind.kind.is_sure || self.keeps_steady) && kind.steady > 0 && kind.p50_ns > 0).then_some(kind)
    }

    /// Repeats that may be steps, if they are most of what follows the set-up.
    pub(super) fn repeats(&self) -> Option<&KindRow> {
        let kind = self.steps.kinds.first()?;
        (!kind.kind.is_sure && kind.steady > 0 && kind.covered_share + kind.set_up_share >= 0.5)
            .then_some(kind)
    }

    /// Whether the kernels ran one by one, so that the time between them is the profiler's.
    pub fn is_serialized(&self) -> bool {
        self.summary.processes.iter().any(|process| process.collected_counters)
            || !self.counters.contents.counters.is_empty()
    }

    /// Whether a failed check undermines one of these figures.
    pub(super) fn is_undermined(&self, figures: &[Figure]) -> bool {
        let mut failed = self.checks.checks.iter().filter(|check| check.status == Status::Fail);
        failed.any(|check| check.undermines.iter().any(|figure| figures.contains(figure)))
    }
}
