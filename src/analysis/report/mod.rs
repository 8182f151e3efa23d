//! What a report shows of a capture, from one reading of it: the checks, the summary, the gaps, each kernel's
//! durations and a timeline whose size does not follow the capture's.

mod distribution;
mod gpu;
mod host;
mod slices;
mod spans;
mod timeline;

pub(crate) use self::distribution::Distributions;
pub(crate) use self::slices::Slices;
pub(crate) use self::spans::Span;
pub(crate) use self::timeline::{Detail, Lane, Timeline};
use super::filter::Filter;
use super::gaps::{self, Gaps};
use super::summary::{self, Summary};
use crate::check::{Plan, Report};
use crate::error::Result;
use crate::parallel;
use crate::read::{Fold, Trace};
use crate::trace::{Counters, Dispatches, ProcessTrace, Samples, UmEvents};

pub(crate) struct Digest {
    pub checks: Report,
    pub summary: Summary,
    pub gaps: Gaps,
    pub distributions: Distributions,
    pub timeline: Timeline,
    /// Whether these are worth a reading of their own. Sampled series count as counters.
    pub has_counters: bool,
    pub has_unified_memory: bool,
}

struct Partial {
    summary: summary::Partial,
    gaps: gaps::Partial,
    distributions: Distributions,
    timeline: timeline::Partial,
    has_counters: bool,
    has_unified_memory: bool,
}

/// The filter may choose GPUs and a time window, but not kernels or ranges: the timeline takes
/// whatever is not a gap to be busy.
pub(crate) fn analyze(trace: &Trace, options: &gaps::Options, plan: &Plan) -> Result<(Digest, Vec<String>)> {
    let filter: &Filter = &options.filter;
    let summarizing = summary::Options { filter: filter.clone(), ..Default::default() };
    let processes = trace.processes().count().max(1);
    let threshold = timeline::Threshold::default();
    let digest = |process: &ProcessTrace| {
        let idleness = || {
            let gaps = gaps::Partial::of(process, options);
            (timeline::Partial::of(process, gaps.rows(), options, processes, &threshold), gaps)
        };
        let durations =
            || (summarizing.partial(Default::default(), process), Distributions::of(process, filter));
        let ((timeline, gaps), (summary, distributions)) = parallel::join(idleness, durations);
        Partial {
            summary,
            distributions,
            timeline,
            gaps,
            has_counters: !process.counters.is_empty() || !process.samples.is_empty(),
            has_unified_memory: !process.um_events.is_empty(),
        }
    };
    let (mut summaries, mut all_gaps) = (summary::Merger::default(), gaps::Merger::default());
    let (mut distributions, mut timelines) = (Distributions::default(), timeline::Merger::default());
    let (mut has_counters, mut has_unified_memory) = (false, false);
    let presence = Counters::name | Samples::name | UmEvents::ALL;
    let want = Fold::want(&summarizing) | options.want() | Dispatches::queue_id | presence;
    let (checks, read) = plan.run_beside(
        trace,
        want,
        |_| {},
        digest,
        |partial| {
            summaries.add(partial.summary);
            all_gaps.add(partial.gaps);
            distributions.merge(partial.distributions);
            timelines.add(partial.timeline, &threshold);
            has_counters |= partial.has_counters;
            has_unified_memory |= partial.has_unified_memory;
        },
    )?;
    let (summary, about_summary) = summaries.finish(&summarizing)?;
    let (gaps, about_gaps) = all_gaps.finish(options);
    let digest = Digest {
        checks,
        summary,
        gaps,
        distributions,
        timeline: timelines.finish(),
        has_counters,
        has_unified_memory,
    };
    Ok((digest, [read.sentences(), about_summary, about_gaps].concat()))
}
