//! rocprofv3's CSV runs in every header version, and the dialect of `rocpd convert`, whose files
//! hold several processes told apart by a `Guid` column.

mod agents;
mod counter_join;
mod files;
mod rows;
pub(super) mod stats;

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use self::agents::Agents;
use self::counter_join::CounterJoin;
use self::files::Kind;
pub(super) use self::files::{Part, detect, is_named_like_a_part, missing_column, siblings};
use self::rows::{Batch, Columns};
use super::csv::{CsvFile, Record};
use super::renaming::Renaming;
use super::source::{self, Drain, Reader, Source};
use crate::error::Result;
use crate::parallel;
use crate::trace::{
    Allocations, Calls, Copies, Counters, Dispatches, Markers, Oddity, Process, ProcessTrace, Tables, Want,
};

/// One source for each run among these files, and the agent lists that stand without any records.
pub(super) fn runs(parts: Vec<Part>) -> Result<(Vec<Source>, Vec<PathBuf>)> {
    let (runs, bare): (Vec<_>, Vec<_>) = files::group(parts)
        .into_iter()
        .partition(|(_, parts)| parts.iter().any(|part| part.kind != Kind::Agents));
    let sources = parallel::map(runs.into_iter(), |(prefix, parts)| {
        let guids = guids(&parts)?;
        let producer = if guids.is_empty() { "rocprofv3" } else { "rocpd convert" };
        let mut template = source::process(&parts[0].file.path, "csv", producer);
        // The profiler writes no file for what it did not trace, so an empty one means lost rows.
        if parts[0].kind == Kind::Kernels && parts[0].file.first_row(|_| Some(()))?.is_none() {
            template.trace_switches.insert("ROCPROF_KERNEL_TRACE".to_owned());
        }
        let processes = match &guids[..] {
            [] => vec![Process {
                pid: parts.iter().find_map(files::first_pid).or_else(|| prefix.parse().ok()),
                ..template
            }],
            guids => {
                guids.iter().map(|guid| Process { guid: Some(guid.clone()), ..template.clone() }).collect()
            }
        };
        let files = parts.iter().map(|part| part.file.path.clone()).collect();
        let positions = guids.into_iter().map(String::into_bytes).zip(0..).collect();
        Ok(Source { files, processes, run: prefix, reader: Box::new(Run { parts, positions }) })
    })?;
    Ok((sources, bare.into_iter().map(|(_, parts)| parts[0].file.path.clone()).collect()))
}

/// Every guid, in order of appearance. The agent file comes first, since it lists all processes
/// in the order in which they were merged.
fn guids(parts: &[Part]) -> Result<Vec<String>> {
    let (mut guids, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
    for part in parts.iter().rev() {
        let column @ Some(_) = part.file.column(&["Guid"]) else { continue };
        let add_row = |batch: &mut Vec<String>, row: &Record| {
            if batch.last().is_none_or(|last| last.as_bytes() != row.bytes(column)) {
                batch.push(row.text(column).into_owned());
            }
            Ok(())
        };
        part.file.scan(Vec::new, add_row, |batch| {
            guids.extend(batch.into_iter().filter(|guid| seen.insert(guid.clone())));
            Ok(())
        })?;
    }
    Ok(guids)
}

struct Run {
    /// In the order of their [`Kind`].
    parts: Vec<Part>,
    positions: FxHashMap<Vec<u8>, usize>,
}

impl Run {
    fn has(&self, kind: Kind) -> bool {
        self.parts.iter().any(|part| part.kind == kind)
    }

    fn needs(&self, kind: Kind, want: Want) -> bool {
        match kind {
            Kind::Kernels => want.any(Dispatches::ALL),
            Kind::Counters => {
                want.any(Counters::ALL) || (want.any(Dispatches::ALL) && !self.has(Kind::Kernels))
            }
            Kind::Api => want.any(Calls::ALL | Markers::ALL),
            Kind::Copies => want.any(Copies::ALL),
            Kind::Allocations => want.any(Allocations::ALL),
            Kind::Agents => false,
        }
    }

    /// Which process a row belongs to; `None` in a file without guids.
    fn process_of<'a>(&'a self, file: &CsvFile) -> impl Fn(&Record) -> Option<usize> + use<'a> {
        let column = file.column(&["Guid"]).filter(|_| self.positions.len() > 1);
        move |row| column.and_then(|_| self.positions.get(row.bytes(column)).copied())
    }

    /// Hands `consume` each batch with its process's position and the renaming applied.
    fn scan(
        &self,
        part: &Part,
        want: Want,
        agents: &[Agents],
        processes: &mut [ProcessTrace],
        mut consume: impl FnMut(usize, &Batch, &Renaming, &mut ProcessTrace) + Send,
    ) -> Result<()> {
        let (columns, process_of) = (Columns::of(&part.file), self.process_of(&part.file));
        let add_row = |batches: &mut Vec<Option<Box<Batch>>>, row: &Record| {
            let position = process_of(row).unwrap_or(0);
            let batch = batches[position].get_or_insert_with(|| Box::new(Batch::new(want)));
            columns.add(part.kind, row, &agents[position], batch)
        };
        let oddities = part.file.scan(
            || agents.iter().map(|_| None).collect(),
            add_row,
            |batches| {
                for (position, (batch, trace)) in batches.into_iter().zip(processes.iter_mut()).enumerate() {
                    let Some(mut batch) = batch else { continue };
                    let renaming = Renaming::new(&batch.names, &mut trace.names);
                    renaming.apply(&mut batch.tables);
                    trace.oddities.merge(&batch.oddities);
                    trace.process.pid = trace.process.pid.or(batch.pid);
                    consume(position, &batch, &renaming, trace);
                }
                Ok(())
            },
        )?;
        processes[0].oddities.merge(&oddities);
        Ok(())
    }
}

/// The profiler sums a counter's instances before it writes a CSV, so a second row is a duplicate.
fn count_repeated_counters(trace: &mut ProcessTrace) {
    let Tables { counters, dispatches, .. } = &trace.tables;
    for row in (0..counters.instances.stored().len()).filter(|row| counters.instances.get(*row).is_some()) {
        let dispatch_id = dispatches.dispatch_id.at(counters.dispatch_row.at(row) as usize);
        let place = || format!("{} of dispatch {dispatch_id}", trace.names.text(counters.name.at(row)));
        trace.oddities.note(Oddity::RepeatedCounter, place);
    }
}

impl Reader for Run {
    fn read(&self, want: Want, processes: &mut Vec<ProcessTrace>, drain: Drain) -> Result<()> {
        let mut agents = vec![Agents::default(); processes.len()];
        for part in self.parts.iter().filter(|part| part.kind == Kind::Agents) {
            let oddities = Agents::read(&part.file, self.process_of(&part.file), &mut agents)?;
            processes[0].oddities.merge(&oddities);
        }
        let joins_counters = self.has(Kind::Counters) && self.needs(Kind::Counters, want);
        let join_keys =
            Dispatches::dispatch_id | Dispatches::name | Dispatches::correlation_id | Dispatches::times();
        let want = want | join_keys.when(joins_counters);
        for (trace, agents) in processes.iter_mut().zip(&agents) {
            trace.agents = agents.clone().into_vec();
            trace.tables.dispatches = Dispatches::new(want);
        }
        let mut joins: Option<Vec<CounterJoin>> = None;
        for part in self.parts.iter().filter(|part| self.needs(part.kind, want)) {
            if part.kind == Kind::Counters {
                let joins = joins.get_or_insert_with(|| {
                    processes.iter().map(|trace| CounterJoin::new(&trace.dispatches)).collect()
                });
                self.scan(part, want, &agents, processes, |position, batch, renaming, trace| {
                    joins[position].add(batch, renaming, want.any(Counters::ALL), trace);
                })?;
            } else {
                self.scan(part, want, &agents, processes, |position, batch, _, trace| {
                    trace.tables.append(&batch.tables);
                    if !joins_counters {
                        drain(position, trace);
                    }
                })?;
            }
        }
        for (trace, join) in processes.iter_mut().zip(joins.unwrap_or_default()) {
            trace.tables.counters = join.sums.finish();
            count_repeated_counters(trace);
        }
        Ok(())
    }
}
