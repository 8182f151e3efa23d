//! What a report shows of a capture, from one reading of it: all that `explain` looks at, the gaps, each kernel's
//! durations and a timeline whose size does not follow the capture's.

mod aligning;
mod distribution;
mod gpu;
mod host;
mod slices;
mod spans;
mod timeline;

use self::distribution::Distributing;
pub(crate) use self::distribution::Distributions;
pub(crate) use self::slices::{EXCLUDED, NotBusy, Slices};
pub(crate) use self::spans::Span;
use self::timeline::Drawing;
pub(crate) use self::timeline::{Detail, Lane, Timeline};
use super::doubts::SERIALIZED;
use super::explain::{Evidence, evidence};
use crate::analysis::gaps::{self, Gaps};
use crate::analysis::operators::{self, OperatorTimes};
use crate::analysis::summary;
use crate::base::error::Result;
use crate::check::Plan;
use crate::derive::Settings;
use crate::run::Analysis;

pub(crate) struct Digest {
    pub evidence: Evidence,
    pub gaps: Gaps,
    pub distributions: Distributions,
    pub timeline: Timeline,
    pub operators: OperatorTimes,
    pub operators_by_shape: OperatorTimes,
}

/// The filter may choose GPUs, a time window and the steady steps, but not kernels or ranges: the
/// timeline draws all the work of a time.
pub(crate) fn digest<'a>(
    gaps: gaps::Options,
    plan: &'a Plan,
    settings: &Settings,
) -> Result<impl Analysis<Output = Digest> + use<'a>> {
    let by_name = operators::Options::default();
    let by_shape = operators::Options { by_shape: true, ..by_name };
    let drawn = (Drawing::of(gaps), Distributing, by_name, by_shape);
    let all = evidence(plan, settings, summary::Options::default(), drawn)?;
    Ok(all.then(|(evidence, ((gaps, timeline), distributions, operators, operators_by_shape)), warnings| {
        if evidence.summary.processes.iter().any(|process| process.collected_counters) {
            warnings.push(SERIALIZED.to_owned());
        }
        Digest { evidence, gaps, distributions, timeline, operators, operators_by_shape }
    }))
}
