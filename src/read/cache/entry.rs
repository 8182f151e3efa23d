//! One file of the cache: column blocks, an index in JSON, then the index's length and checksum.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::xxh3_64;

use super::{TableMask, block};
use crate::trace::{AnyTable, ProcessTrace, Tables, Want};

const BATCH_ROWS: usize = 64 << 10;
const BUFFER_BYTES: usize = 256 << 10;
const TRAILER_BYTES: u64 = 16;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Index {
    key: u128,
    /// The capture's files, as they were named.
    pub files: Vec<String>,
    /// Without their rows.
    pub processes: Vec<ProcessTrace>,
    batches: Vec<Batch<Block>>,
}

/// Offset, length and checksum.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Block(u64, u64, u64);

/// Some rows of one table of one process.
#[derive(Serialize, Deserialize)]
pub(super) struct Batch<C> {
    pub process: usize,
    table: usize,
    rows: usize,
    columns: Vec<C>,
}

impl Batch<Vec<u8>> {
    pub fn append_to(&self, tables: &mut Tables) {
        let Some(table) = tables.all_mut().into_iter().nth(self.table) else { return };
        let rows = table.row_count()..table.row_count() + self.rows;
        for (bytes, column) in self.columns.iter().zip(table.columns_mut()) {
            block::decode(bytes, rows.clone(), column);
        }
        table.set_row_count(rows.end);
    }
}

pub(super) struct Entry {
    file: File,
    pub index: Index,
}

fn read_block(file: &File, Block(offset, length, checksum): Block) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length.try_into().ok()?];
    file.read_exact_at(&mut bytes, offset).ok()?;
    (xxh3_64(&bytes) == checksum).then_some(bytes)
}

impl Entry {
    /// `None` for a file that is missing or damaged.
    pub fn open_any(path: &Path) -> Option<Self> {
        let file = path.is_file().then(|| File::open(path).ok())??;
        let end = file.metadata().ok()?.len().checked_sub(TRAILER_BYTES)?;
        let mut trailer = [[0; 8]; 2];
        file.read_exact_at(trailer.as_flattened_mut(), end).ok()?;
        let [length, checksum] = trailer.map(u64::from_le_bytes);
        let json = read_block(&file, Block(end.checked_sub(length)?, length, checksum))?;
        let index: Index = serde_json::from_slice(&json).ok()?;
        let fits = |batch: &Batch<Block>| {
            batch.process < index.processes.len()
                && batch.rows <= BATCH_ROWS
                && batch.columns.iter().all(|Block(_, length, _)| *length <= end)
        };
        (!index.processes.is_empty() && index.batches.iter().all(fits)).then_some(Self { file, index })
    }

    pub fn open(path: &Path, key: u128) -> Option<Self> {
        Self::open_any(path).filter(|entry| entry.index.key == key)
    }

    pub fn has_rows(&self, tables: TableMask) -> bool {
        self.index.batches.iter().any(|batch| tables.holds(batch.table))
    }

    /// Checks every wanted block before any is used, since drained rows cannot be taken back.
    pub fn load(&self, want: Want) -> Option<Vec<Batch<Vec<u8>>>> {
        let tables = TableMask::of(want);
        let load = |batch: &Batch<Block>| {
            let columns =
                batch.columns.iter().zip(Tables::SCHEMAS.get(batch.table)?.columns).map(|(block, column)| {
                    if want.any(column.want) { read_block(&self.file, *block) } else { Some(Vec::new()) }
                });
            let columns = columns.collect::<Option<_>>()?;
            Some(Batch { process: batch.process, table: batch.table, rows: batch.rows, columns })
        };
        self.index.batches.iter().filter(|batch| tables.holds(batch.table)).map(load).collect()
    }

    /// The entries that were used least recently go first.
    pub fn mark_used(&self) {
        _ = self.file.set_modified(SystemTime::now());
    }
}

pub(super) struct EntryWriter {
    /// Gone after a failed write, or once the entry outgrows the cache.
    file: Option<BufWriter<NamedTempFile>>,
    written: u64,
    max_bytes: u64,
    index: Index,
}

impl EntryWriter {
    pub fn new(file: NamedTempFile, key: u128, max_bytes: u64) -> Self {
        let file = Some(BufWriter::with_capacity(BUFFER_BYTES, file));
        Self { file, written: 0, max_bytes, index: Index { key, ..Index::default() } }
    }

    fn write(&mut self, bytes: &[u8]) -> Block {
        let block = Block(self.written, bytes.len() as u64, xxh3_64(bytes));
        self.written += bytes.len() as u64;
        self.file.take_if(|file| self.written > self.max_bytes || file.write_all(bytes).is_err());
        block
    }

    pub fn add(&mut self, process: usize, table: &dyn AnyTable) {
        let position = Tables::SCHEMAS.iter().take_while(|schema| schema.name != table.schema().name).count();
        let mut bytes = Vec::new();
        for first in (0..table.row_count()).step_by(BATCH_ROWS) {
            if self.file.is_none() {
                return;
            }
            let rows = first..table.row_count().min(first + BATCH_ROWS);
            let columns = table.columns().into_iter().map(|column| {
                bytes.clear();
                block::encode(column, rows.clone(), &mut bytes);
                self.write(&bytes)
            });
            let batch = Batch { process, table: position, rows: rows.len(), columns: columns.collect() };
            self.index.batches.push(batch);
        }
    }

    pub fn finish(mut self, files: Vec<String>, processes: &mut [ProcessTrace]) -> Option<NamedTempFile> {
        self.index.files = files;
        self.index.processes = processes.iter_mut().map(without_rows).collect();
        let Block(_, length, checksum) = self.write(&serde_json::to_vec(&self.index).ok()?);
        self.write([length, checksum].map(u64::to_le_bytes).as_flattened());
        self.file?.into_inner().ok()
    }
}

fn without_rows(trace: &mut ProcessTrace) -> ProcessTrace {
    let tables = std::mem::replace(&mut trace.tables, Tables::new(Want::NOTHING));
    let rest = trace.clone();
    trace.tables = tables;
    rest
}
