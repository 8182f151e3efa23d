//! Finds captures, detects their formats, and reads them a process at a time.

pub(crate) mod cache;
mod compute;
mod counter_sums;
mod csv;
mod detect;
mod discover;
pub(crate) mod json_stream;
mod kfd;
mod legacy;
#[cfg(test)]
mod mutation_tests;
mod no_trace;
mod package;
pub(crate) mod parquet;
pub(crate) mod progress;
mod ranks;
mod renaming;
pub(crate) mod rocpd;
mod rocprofv3_csv;
mod rocprofv3_json;
mod settle;
mod shard;
mod source;
pub(crate) mod sqlite;
pub(crate) mod stream;
mod vocabulary;
mod warnings;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::discover::natural_order;
pub(crate) use self::rocprofv3_csv::stats::stated_dispatches;
pub(crate) use self::shard::Role;
use self::source::Source;
use self::sqlite::Location;
pub(crate) use self::warnings::Warnings;
use crate::error::{Error, Result};
use crate::parallel;
use crate::trace::{Oddities, Process, ProcessTrace, Want};
use crate::units::listed;

/// An opened capture of one or more processes. Opening reads no records: each analysis reads
/// the tables and columns that it needs.
pub struct Trace {
    sources: Vec<Source>,
    files: Vec<PathBuf>,
    warnings: Vec<String>,
    /// The ranks to read; all if empty.
    ranks: Vec<u32>,
    /// Set when the work is spread over a cluster.
    role: Option<Role>,
}

/// An analysis in two steps: each process is reduced on its own, in parallel or on another
/// machine, and the partial results are merged in process order.
pub(crate) trait Fold: Sync {
    /// What is carried from batch to batch of one process.
    type State: Default + Send;
    type Partial: Serialize + DeserializeOwned + Send;

    fn want(&self) -> Want;

    /// Whether the dispatches and calls can be folded in batches, so that they need not be kept.
    fn streams(&self) -> bool {
        false
    }

    /// If the fold streams: sees dispatches and calls that are then dropped. [`Self::finish`] gets
    /// those that are left.
    fn batch(&self, _state: &mut Self::State, _rows: &ProcessTrace) {}

    fn finish(&self, state: Self::State, process: ProcessTrace) -> Result<Self::Partial>;
}

/// A process with all its wanted records, after any batches were folded into its state.
type Loaded<S> = (S, ProcessTrace);

/// A process, what was odd about it, and what an analysis made of it.
type Reduced<T> = (Process, Oddities, T);

impl Trace {
    fn of(sources: Vec<Source>) -> Self {
        Self { sources, files: Vec::new(), warnings: Vec::new(), ranks: Vec::new(), role: None }
    }

    pub(crate) fn open(paths: &[PathBuf]) -> Result<Self> {
        let opened = std::time::SystemTime::now();
        let discover::Discovery { sources, warnings, files } = discover::discover(paths)?;
        let mut sources = cache::wrap(sources, opened);
        // How many processes the last source has moves nobody's number, so it need not be counted.
        let all_but_last = sources.len().saturating_sub(1);
        parallel::map(sources[..all_but_last].iter_mut(), |source| {
            if let Some(count) = source.reader.count_processes()? {
                source.processes.resize(count.max(1), source.processes[0].clone());
            }
            Ok(())
        })?;
        ranks::number(&mut sources);
        Ok(Self { files, warnings, ..Self::of(sources) })
    }

    /// Leaves out the other ranks from here on. An empty list keeps all.
    pub(crate) fn keep_ranks(&mut self, ranks: &[u32]) {
        self.ranks = ranks.to_vec();
    }

    fn keeps(&self, process: &Process) -> bool {
        self.ranks.is_empty() || self.ranks.contains(&process.rank)
    }

    /// The input files, which no output may replace.
    pub(crate) fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// What is known of the processes before their records are read. A JSON file's pid, and any
    /// further processes in it, show only then.
    pub(crate) fn processes(&self) -> impl Iterator<Item = &Process> {
        self.sources.iter().flat_map(|source| &source.processes).filter(|process| self.keeps(process))
    }

    fn source_of(&self, process_id: u32) -> Option<&Source> {
        let after = self.sources.partition_point(|source| source.processes[0].process_id <= process_id);
        self.sources.get(after.checked_sub(1)?)
    }

    /// The rocpd database that holds a process.
    pub(crate) fn database_of(&self, process_id: u32) -> Option<Arc<Location>> {
        self.source_of(process_id)?.reader.database()
    }

    /// If so, the process's path and format are those of a file that may be gone, or another by now.
    pub(crate) fn is_exported(&self, process_id: u32) -> bool {
        self.source_of(process_id).is_some_and(|source| source.reader.is_export())
    }

    /// Runs an analysis and hands its partial results to `merge`, in process order.
    pub(crate) fn fold<F: Fold>(
        &self,
        fold: &F,
        merge: impl FnMut(F::Partial) -> Result<()> + Send,
    ) -> Result<Warnings> {
        let batch = |state: &mut F::State, rows: &ProcessTrace| fold.batch(state, rows);
        let finish = |(state, process): Loaded<F::State>| fold.finish(state, process);
        let reduce =
            |source: &Source| self.reduce(source, fold.want(), fold.streams().then_some(&batch), finish);
        self.collect(merge, |accept| match self.role {
            Some(role) => self.fold_as::<F>(role, reduce, accept),
            None => parallel::in_order(self.sources_to_read().into_iter(), reduce, accept),
        })
    }

    /// Runs `work` on each process, in parallel, and hands the results to `merge` in process
    /// order. For results that never leave this program; otherwise see [`Fold`].
    pub(crate) fn map<T: Send>(
        &self,
        want: Want,
        work: impl Fn(ProcessTrace) -> Result<T> + Sync,
        merge: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<Warnings> {
        let reduce = |source: &Source| self.reduce(source, want, None, |((), process)| work(process));
        self.collect(merge, |accept| parallel::in_order(self.sources_to_read().into_iter(), reduce, accept))
    }

    /// Every process, in memory at once.
    #[cfg(test)]
    fn load(&self, want: Want) -> Result<(Vec<ProcessTrace>, Warnings)> {
        let mut processes = Vec::new();
        let warnings = self.map(want, Ok, |process| {
            processes.push(process);
            Ok(())
        })?;
        Ok((processes, warnings))
    }

    /// Whether it is so small that holding it beside others costs nothing.
    pub(crate) fn is_small(&self) -> bool {
        self.bytes() <= 16 << 20
    }

    fn sources_to_read(&self) -> Vec<&Source> {
        // A rank that is not listed can only be a further process in the last source.
        let may_be_in_last =
            self.ranks.iter().any(|rank| self.processes().all(|process| process.rank != *rank));
        let is_needed = |(position, source): &(usize, &Source)| {
            source.processes.iter().any(|process| self.keeps(process))
                || (may_be_in_last && position + 1 == self.sources.len())
        };
        self.sources.iter().enumerate().filter(is_needed).map(|(_, source)| source).collect()
    }

    /// Reads a source, and reduces each of its processes with `work`.
    fn reduce<S: Default + Send, T>(
        &self,
        source: &Source,
        want: Want,
        batch: Option<Batch<S>>,
        work: impl Fn(Loaded<S>) -> Result<T>,
    ) -> Result<Vec<Reduced<T>>> {
        let kept =
            load_source(source, want, batch)?.into_iter().filter(|(_, trace)| self.keeps(&trace.process));
        let reduced = kept
            .map(|loaded| Ok((loaded.1.process.clone(), loaded.1.oddities.clone(), work(loaded)?)))
            .collect();
        progress::finish_source(self.bytes_of(source));
        reduced
    }

    /// Hands `merge` what `produce` gives for each source, and gathers the warnings.
    fn collect<T>(
        &self,
        mut merge: impl FnMut(T) -> Result<()> + Send,
        produce: impl FnOnce(&mut (dyn FnMut(Vec<Reduced<T>>) -> Result<()> + Send)) -> Result<()>,
    ) -> Result<Warnings> {
        let mut warnings = Warnings::new(&self.warnings);
        let mut missing_ranks = self.ranks.clone();
        progress::begin(self.bytes());
        let outcome = produce(&mut |results| {
            results.into_iter().try_for_each(|(process, oddities, result)| {
                missing_ranks.retain(|rank| *rank != process.rank);
                warnings.add_process(&process, &oddities);
                merge(result)
            })
        });
        progress::begin(0);
        outcome?;
        if let Some(rank) = missing_ranks.first() {
            let ranks = self.sources.iter().flat_map(|source| &source.processes).map(|process| process.rank);
            let ranks: std::collections::BTreeSet<u32> = ranks.collect();
            return Err(Error::usage(format!("there is no rank {rank}; the ranks are {}", listed(ranks, 8))));
        }
        Ok(warnings)
    }

    fn bytes_of(&self, source: &Source) -> u64 {
        source.files.iter().filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum()
    }

    fn bytes(&self) -> u64 {
        self.sources.chunk_by(|a, b| a.path() == b.path()).map(|file| self.bytes_of(&file[0])).sum()
    }
}

type Batch<'a, S> = &'a (dyn Fn(&mut S, &ProcessTrace) + Sync);

fn read_source(source: &Source, want: Want, drain: source::Drain) -> Result<Vec<ProcessTrace>> {
    let mut traces =
        source.processes.iter().map(|process| ProcessTrace::new(process.clone(), want)).collect();
    source.reader.read(want, &mut traces, drain)?;
    for position in source.processes.len()..traces.len() {
        let Process { process_id, rank, pass, .. } = traces[position - 1].process;
        let process = &mut traces[position].process;
        (process.process_id, process.rank, process.pass) = (process_id + 1, rank.saturating_add(1), pass);
    }
    Ok(traces)
}

fn load_source<S: Default + Send>(
    source: &Source,
    want: Want,
    batch: Option<Batch<S>>,
) -> Result<Vec<Loaded<S>>> {
    let (want, is_settled) = (settle::widened(want), source.reader.is_export());
    let mut states: BTreeMap<usize, S> = BTreeMap::new();
    let mut traces = read_source(source, want, &mut |position, trace| {
        if let Some(batch) = batch {
            if !is_settled {
                settle::batch(trace, want);
            }
            batch(states.entry(position).or_default(), trace);
            trace.tables.dispatches.clear();
            trace.tables.calls.clear();
        }
    })?;
    let mut streams = None;
    for (position, trace) in traces.iter_mut().enumerate().filter(|_| !is_settled) {
        let misplaced = settle::finish(trace, want);
        // Rare enough that reading the dispatches again is better than always keeping their streams.
        if !misplaced.is_empty() && streams.is_none() && settle::only_gpu(trace).is_none() {
            streams = Some(read_source(source, settle::streams(), &mut |_, _| {})?);
        }
        let dispatches =
            streams.as_ref().filter(|_| !misplaced.is_empty()).and_then(|traces| traces.get(position));
        let gpus = dispatches.map(|trace| settle::gpus_by_stream(&trace.dispatches)).unwrap_or_default();
        settle::repair_copies(trace, &misplaced, &gpus);
    }
    Ok(traces
        .into_iter()
        .enumerate()
        .map(|(position, trace)| (states.remove(&position).unwrap_or_default(), trace))
        .collect())
}
