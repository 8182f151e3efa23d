//! The one way to run an analysis: on this machine's threads, or spread over a cluster.

mod cluster;
mod combine;

use std::sync::{Arc, Mutex};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use self::cluster::Role;
pub(crate) use self::combine::Reading;
use crate::base::error::Result;
use crate::base::parallel::{self, lock};
use crate::base::text::counted;
use crate::derive::filter::Filter;
use crate::derive::runs::{self, RunTraits, SeparateRuns};
use crate::derive::steps::{Step, Steps};
use crate::derive::{Facts, Settings};
use crate::read::{Reduced, Source, Trace, Warnings};
use crate::trace::{Interval, ProcessRecords, Profiler, Want};

/// Something to find out about a capture.
///
/// Each process is reduced to a partial result on its own, in parallel or on another machine. The
/// partial results are merged in process order, so the answer depends on neither. A tuple of
/// analyses is an analysis too, which reads the capture once and gives each one's output.
pub(crate) trait Analysis: Sync {
    /// What [`Self::batch`] carries along within one process.
    type Batches: Default + Send;
    type Partial: Serialize + DeserializeOwned + Send;
    type Merged: Default + Send;
    type Output;

    /// The columns to read, besides those of the filter.
    fn want(&self, job: &Job) -> Want;

    /// Whether it can take the dispatches and calls in batches, so that they need not be kept.
    fn streams(&self, _job: &Job) -> bool {
        false
    }

    /// Sees dispatches and calls that are then dropped. [`Self::partial`] gets those that are left.
    fn batch(&self, _batches: &mut Self::Batches, _rows: &ProcessRecords) {}

    fn partial(&self, batches: Self::Batches, facts: &Facts, job: &Job) -> Result<Self::Partial>;

    fn merge(&self, merged: &mut Self::Merged, partial: Self::Partial);

    /// With all processes in view. What the user should know about the result goes to `warnings`.
    fn finish(&self, merged: Self::Merged, job: &Job, warnings: &mut Vec<String>) -> Result<Self::Output>;

    /// The same analysis with a further last step.
    fn then<T, F>(self, step: F) -> combine::Then<Self, F>
    where
        Self: Sized,
        F: Fn(Self::Output, &mut Vec<String>) -> T + Sync,
    {
        combine::Then { analysis: self, step }
    }
}

/// A capture, and the user's settings for it.
pub(crate) struct Job<'a> {
    pub capture: &'a Trace,
    pub settings: Arc<Settings>,
}

pub(crate) struct Finished<T> {
    pub output: T,
    pub warnings: Warnings,
    /// Set if the capture seems to hold several runs. The warnings say so too.
    pub separate_runs: Option<SeparateRuns>,
}

/// One process's partial result, and what tells its run.
#[derive(Serialize, Deserialize)]
struct Contribution<P> {
    traits: Option<RunTraits>,
    /// Whether `--steady` was given and keeps none of its GPU work.
    lacks_steady_steps: bool,
    partial: P,
}

/// Takes the partial results of one source.
type Accept<'a, A> =
    &'a mut (dyn FnMut(Vec<Reduced<Contribution<<A as Analysis>::Partial>>>) -> Result<()> + Send);

impl<'a> Job<'a> {
    pub fn new(capture: &'a Trace, settings: impl Into<Settings>) -> Self {
        Self { capture, settings: Arc::new(settings.into()) }
    }

    pub fn plain(capture: &'a Trace) -> Self {
        Self::new(capture, Settings::default())
    }

    pub fn run<A: Analysis>(&self, analysis: &A) -> Result<Finished<A::Output>> {
        let sources = self.capture.sources_to_read().into_iter();
        self.complete(analysis, |accept| {
            parallel::in_order(sources, |source| self.reduce(analysis, source), accept)
        })
    }

    /// Of some columns, those whose table an export was not written without.
    pub fn if_there(&self, want: Want) -> Want {
        want.without(self.capture.left_out())
    }

    /// The profiler that advice should name.
    pub fn profiler(&self) -> Profiler {
        let mut profilers = self.capture.processes().map(|process| process.guarantees.profiler);
        profilers.find(|profiler| *profiler != Profiler::default()).unwrap_or_default()
    }

    /// Hands `consume` each process in order. This is for commands that pass rows on, such as SQL
    /// and the exports; to compute a result, write an [`Analysis`].
    pub fn each_process(
        &self,
        want: Want,
        consume: impl FnMut(Facts) -> Result<()> + Send,
    ) -> Result<Warnings> {
        Ok(self.run_beside(&Reading(want), consume)?.warnings)
    }

    /// [`Self::each_process`], with an analysis that chooses the columns and sees each process first.
    pub fn run_beside<A: Analysis>(
        &self,
        analysis: &A,
        mut consume: impl FnMut(Facts) -> Result<()> + Send,
    ) -> Result<Finished<A::Output>> {
        // Consuming is slower than reading, so readers wait for it instead of piling processes up in memory.
        let consuming = Mutex::new(());
        let work = |(), records| {
            let facts = Facts::new(records, &self.settings);
            let contribution = self.contribution(analysis, Default::default(), &facts)?;
            drop(lock(&consuming));
            Ok((contribution, facts))
        };
        let reduce = |source: &Source| self.capture.reduce(source, self.want(analysis), None, work);
        self.complete(analysis, |accept| {
            parallel::in_order(self.capture.sources_to_read().into_iter(), reduce, |processes| {
                let _consuming = lock(&consuming);
                let pass_on = |(contribution, facts)| consume(facts).map(|()| contribution);
                accept(Reduced::map_all(processes, pass_on)?)
            })
        })
    }

    /// On processes that were read with its columns. Gives its warnings.
    pub fn run_on<A: Analysis<Output = ()>>(&self, analysis: &A, processes: &[Facts]) -> Result<Vec<String>> {
        let (mut merged, mut warnings) = (A::Merged::default(), Vec::new());
        for facts in processes {
            analysis.merge(&mut merged, analysis.partial(Default::default(), facts, self)?);
        }
        analysis.finish(merged, self, &mut warnings).map(|()| warnings)
    }

    /// The columns that a filter needs.
    pub fn want_of(&self, filter: &Filter) -> Want {
        filter.want() | self.if_there(Steps::want()).when(filter.steady)
    }

    fn want(&self, analysis: &impl Analysis) -> Want {
        analysis.want(self) | self.want_of(&self.settings.filter)
    }

    fn contribution<A: Analysis>(
        &self,
        analysis: &A,
        drained: Drained<A::Batches>,
        facts: &Facts,
    ) -> Result<Contribution<A::Partial>> {
        let span = || drained.gpu_span.into_iter().chain(runs::gpu_span(facts)).reduce(Interval::hull);
        let traits = (self.capture.extent().processes > 1).then(|| RunTraits::of(facts, span()));
        let lacks_steady_steps = self.settings.filter.steady
            && !facts.dispatches.is_empty()
            && !facts.steps().gpus.iter().flat_map(|gpu| &gpu.steps).any(Step::is_main);
        Ok(Contribution {
            traits,
            lacks_steady_steps,
            partial: analysis.partial(drained.batches, facts, self)?,
        })
    }

    fn reduce<A: Analysis>(
        &self,
        analysis: &A,
        source: &Source,
    ) -> Result<Vec<Reduced<Contribution<A::Partial>>>> {
        let is_one_of_several = self.capture.extent().processes > 1;
        let batch = |drained: &mut Drained<A::Batches>, rows: &ProcessRecords| {
            if is_one_of_several {
                drained.gpu_span =
                    drained.gpu_span.into_iter().chain(runs::gpu_span(rows)).reduce(Interval::hull);
            }
            analysis.batch(&mut drained.batches, rows);
        };
        let streams = self.settings.filter.keeps_everything() && analysis.streams(self);
        let work =
            |drained, records| self.contribution(analysis, drained, &Facts::new(records, &self.settings));
        self.capture.reduce(source, self.want(analysis), streams.then_some(&batch), work)
    }

    /// Merges the partial results that `produce` hands over, and finishes.
    fn complete<A: Analysis>(
        &self,
        analysis: &A,
        produce: impl FnOnce(Accept<A>) -> Result<()>,
    ) -> Result<Finished<A::Output>> {
        let (mut merged, mut processes) = (A::Merged::default(), Vec::new());
        let mut without_steps = 0;
        let merge = |Contribution { traits, lacks_steady_steps, partial }| {
            without_steps += u64::from(lacks_steady_steps);
            processes.extend(traits);
            analysis.merge(&mut merged, partial);
            Ok(())
        };
        let mut warnings = self.capture.collect(merge, produce)?;
        let separate_runs = SeparateRuns::among(&processes);
        warnings.general.extend(separate_runs.iter().map(SeparateRuns::warning));
        if without_steps > 0 {
            let processes = counted(without_steps, "process");
            warnings.about_results.push(format!(
                "--steady keeps nothing of {processes}, in which no steady steps were found; see `rocvet steps`"
            ));
        }
        let output = analysis.finish(merged, self, &mut warnings.about_results)?;
        self.capture.remember(&warnings);
        Ok(Finished { output, warnings, separate_runs })
    }
}

/// What is kept of the batches of one process.
#[derive(Default)]
struct Drained<B> {
    batches: B,
    gpu_span: Option<Interval>,
}
