//! Keeps the parsed tables of large CSV and JSON captures, so that the next look skips the text.
//!
//! Whatever goes wrong here, the capture is read as if there were no cache.

mod block;
mod entry;
mod identity;
mod relay;
mod store;

use std::path::PathBuf;
use std::time::SystemTime;

use self::entry::{Entry, EntryWriter};
use self::identity::Identity;
use self::relay::Relay;
pub(crate) use self::store::{Contents, Store, turn_off};
use super::source::{Drain, Reader, Source};
use crate::error::Result;
use crate::trace::{Counters, Process, ProcessTrace, Tables, Want};

/// Puts the cache in front of each large text source. `opened` is from before any was looked at.
pub(super) fn wrap(sources: Vec<Source>, opened: SystemTime) -> Vec<Source> {
    let Some(store) = Store::configured().filter(|store| store.is_on) else { return sources };
    let wrap_one = |source: Source| {
        let is_text =
            (source.format().ends_with("csv") || source.format() == "json") && !source.reader.is_export();
        let identity = is_text.then(|| Identity::of(&source.files)).flatten();
        match identity.filter(|files| files.text_bytes >= store.min_bytes && files.was_settled_at(opened)) {
            Some(identity) => {
                let cached = Cached {
                    inner: source.reader,
                    files: source.files.clone(),
                    identity,
                    store: store.clone(),
                };
                Source { reader: Box::new(cached), ..source }
            }
            None => source,
        }
    };
    sources.into_iter().map(wrap_one).collect()
}

/// Some of the tables, a bit each in schema order. An entry holds whole tables, since parsing a
/// row costs the same however many of its fields are kept.
#[derive(Clone, Copy, PartialEq, Eq)]
struct TableMask(u32);

impl TableMask {
    fn of(want: Want) -> Self {
        let is_wanted = Tables::SCHEMAS.map(|table| table.columns.iter().any(|column| want.any(column.want)));
        Self(is_wanted.iter().rev().fold(0, |mask, wanted| mask << 1 | u32::from(*wanted)))
    }

    fn holds(self, table: usize) -> bool {
        table < Tables::SCHEMAS.len() && self.0 >> table & 1 == 1
    }

    fn want(self) -> Want {
        let tables = Tables::SCHEMAS.iter().enumerate().filter(|(position, _)| self.holds(*position));
        tables.flat_map(|(_, table)| table.columns).fold(Want::NOTHING, |want, column| want | column.want)
    }

    /// This one first.
    fn supersets(self) -> impl Iterator<Item = Self> {
        (self.0..1 << Tables::SCHEMAS.len()).filter(move |mask| mask & self.0 == self.0).map(Self)
    }
}

struct Cached {
    inner: Box<dyn Reader>,
    files: Vec<PathBuf>,
    identity: Identity,
    store: Store,
}

impl Cached {
    fn is_unchanged(&self) -> bool {
        Identity::of(&self.files).is_some_and(|now| now == self.identity)
    }

    fn path_of(&self, tables: TableMask) -> PathBuf {
        self.store.entry_path(self.identity.key, tables.0)
    }

    fn entries(&self, least: TableMask) -> impl Iterator<Item = (TableMask, Entry)> {
        least
            .supersets()
            .filter_map(|tables| Some((tables, Entry::open(&self.path_of(tables), self.identity.key)?)))
    }

    fn spelling(&self) -> Vec<String> {
        self.files.iter().map(|path| path.display().to_string()).collect()
    }

    /// Whether an entry gives just what a read would. Oddities depend on which files were read
    /// and quote their paths, and reading counters can add to the dispatches.
    fn serves(&self, held: TableMask, entry: &Entry, want: Want) -> bool {
        let is_exact = held == TableMask::of(want);
        if entry.index.processes.iter().any(|trace| trace.oddities.iter().next().is_some()) {
            return is_exact && entry.index.files == self.spelling();
        }
        want.any(Counters::ALL) || !entry.has_rows(TableMask::of(Counters::ALL))
    }

    /// `None`, with nothing touched, unless every wanted byte is there and sound.
    fn replay(&self, want: Want, processes: &mut Vec<ProcessTrace>, drain: Drain) -> Option<()> {
        let (entry, batches) = (self.entries(TableMask::of(want)))
            .filter(|(held, entry)| self.serves(*held, entry, want))
            .find_map(|(_, entry)| entry.load(want).map(|batches| (entry, batches)))?;
        entry.mark_used();
        let restore = |(position, stored): (usize, ProcessTrace)| {
            let Process { process_id, rank, pass, path, .. } =
                processes.get(position).unwrap_or(&processes[0]).process.clone();
            let process = Process { process_id, rank, pass, path, ..stored.process };
            ProcessTrace { process, tables: Tables::new(want), ..stored }
        };
        *processes = entry.index.processes.into_iter().enumerate().map(restore).collect();
        for batch in batches {
            let (position, trace) = (batch.process, &mut processes[batch.process]);
            batch.append_to(&mut trace.tables);
            // Counters refer to dispatches by position.
            if !want.any(Counters::ALL) {
                drain(position, trace);
            }
        }
        Some(())
    }

    /// Reads whole tables, and keeps in memory only what was asked for.
    fn record(
        &self,
        mut writer: EntryWriter,
        want: Want,
        processes: &mut Vec<ProcessTrace>,
        drain: Drain,
    ) -> Result<()> {
        let tables = TableMask::of(want);
        let mut relays: Vec<Relay> = Vec::new();
        processes.iter_mut().for_each(|trace| trace.tables = Tables::new(tables.want()));
        self.inner.read(tables.want(), processes, &mut |position, trace| {
            relays.resize_with(relays.len().max(position + 1), || Relay::new(want));
            writer.add(position, &trace.dispatches);
            writer.add(position, &trace.calls);
            relays[position].pass_on(trace, |trace| drain(position, trace));
        })?;
        for (position, trace) in processes.iter().enumerate() {
            trace.tables.all().into_iter().for_each(|table| writer.add(position, table));
        }
        if self.is_unchanged()
            && let Some(file) = writer.finish(self.spelling(), processes)
        {
            self.store.publish(file, &self.path_of(tables));
        }
        relays.resize_with(processes.len(), || Relay::new(want));
        relays.into_iter().zip(processes).for_each(|(relay, trace)| relay.finish(trace));
        Ok(())
    }
}

impl Reader for Cached {
    fn read(&self, want: Want, processes: &mut Vec<ProcessTrace>, drain: Drain) -> Result<()> {
        if !self.is_unchanged() {
            return self.inner.read(want, processes, drain);
        }
        if self.replay(want, processes, drain).is_some() {
            return Ok(());
        }
        match self.store.stage() {
            Some(file) => self.record(
                EntryWriter::new(file, self.identity.key, self.store.max_bytes),
                want,
                processes,
                drain,
            ),
            None => self.inner.read(want, processes, drain),
        }
    }

    fn count_processes(&self) -> Result<Option<usize>> {
        match self.entries(TableMask(0)).next() {
            Some((_, entry)) => Ok(Some(entry.index.processes.len())),
            None => self.inner.count_processes(),
        }
    }
}
