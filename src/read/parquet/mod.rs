//! rocvet's own Parquet export, as a capture. Its processes keep the format that they were
//! captured in, so that checks judge them as before.

pub(crate) mod manifest;
mod table_file;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::manifest::{Exported, Manifest};
pub(crate) use self::table_file::BATCH_ROWS;
use self::table_file::TableFile;
use super::detect::Detected;
use super::ranks;
use super::source::{Drain, Reader, Source, directory_of};
use crate::error::{Error, Result};
use crate::trace::{Cell, Column, Counters, ProcessTrace, Tables, Want};

/// The manifest of the export that a path is, or is a table of.
pub(super) fn manifest_of(path: &Path) -> Option<PathBuf> {
    let directory = match path.extension() {
        _ if path.is_dir() => path,
        Some(extension) if extension == "parquet" || extension == "arrow" => directory_of(path),
        _ => return None,
    };
    Some(directory.join(manifest::NAME)).filter(|manifest| manifest.is_file())
}

pub(super) fn detect(path: &Path) -> Result<Detected> {
    let mut manifest = Manifest::read(path)?;
    if manifest.format != "parquet" {
        let format = &manifest.format;
        return Ok(Detected::Other(format!(
            "describes an export to {format}; only an export to parquet can be opened as a capture"
        )));
    }
    let mut files = BTreeMap::new();
    for (table, checksum) in
        Tables::SCHEMAS.iter().filter_map(|table| Some((table.name, manifest.tables.get(table.name)?)))
    {
        let counts = manifest.processes.iter().map(|process| process.rows.get(table).copied().unwrap_or(0));
        let path = directory_of(path).join(manifest.file_name(table));
        files.insert(table, TableFile::new(path, checksum.clone(), counts));
    }
    let paths: Vec<PathBuf> =
        [path.to_owned()].into_iter().chain(files.values().map(|file| file.path.clone())).collect();
    let processes = std::mem::take(&mut manifest.processes);
    let export = Arc::new(Export { path: path.to_owned(), files, left_out: manifest.left_out, processes });
    let source = |(position, exported): (usize, &Exported)| Source {
        files: paths.clone(),
        ..Source::new(path, vec![exported.process.clone()], Part { export: export.clone(), position })
    };
    let mut sources: Vec<Source> = export.processes.iter().enumerate().map(source).collect();
    if sources.is_empty() {
        return Err(Error::file(path, "is damaged: it lists no process"));
    }
    pin_ranks(&mut sources, &export.processes);
    Ok(Detected::Capture(sources))
}

/// An export of some ranks must not count them from 0 again.
fn pin_ranks(sources: &mut [Source], exported: &[Exported]) {
    ranks::number(sources);
    let ranks = exported.iter().map(|exported| exported.process.rank);
    if !sources.iter().map(|source| source.processes[0].rank).eq(ranks.clone()) {
        sources
            .iter_mut()
            .zip(ranks)
            .for_each(|(source, rank)| source.processes[0].recorded_rank = Some(rank));
    }
}

struct Export {
    path: PathBuf,
    files: BTreeMap<&'static str, TableFile>,
    left_out: Vec<String>,
    processes: Vec<Exported>,
}

/// One process of an export.
struct Part {
    export: Arc<Export>,
    position: usize,
}

impl Reader for Part {
    fn read(&self, want: Want, processes: &mut Vec<ProcessTrace>, drain: Drain) -> Result<()> {
        let (export, trace) = (&self.export, &mut processes[0]);
        let exported = &export.processes[self.position];
        trace.agents.clone_from(&exported.agents);
        trace.counter_catalogue.clone_from(&exported.counter_catalogue);
        trace.oddities.clone_from(&exported.oddities);
        for (table, schema) in Tables::SCHEMAS.iter().enumerate() {
            if !schema.columns.iter().any(|column| want.any(column.want)) {
                continue;
            }
            if export.left_out.iter().any(|name| name == schema.name) {
                let cause =
                    format!("was exported without the table {}; export it without --table", schema.name);
                return Err(Error::file(&export.path, cause));
            }
            let Some(file) = export.files.get(schema.name) else { continue };
            file.read(self.position, table, want, trace, |trace| {
                // Counters refer to dispatches by position.
                if !want.any(Counters::ALL) {
                    drain(0, trace);
                }
            })?;
            if schema.name == Counters::SCHEMA.name {
                trace.tables.counters.dispatch_row = self.counter_owners(file, trace)?;
            }
        }
        Ok(())
    }

    fn is_export(&self) -> bool {
        true
    }
}

impl Part {
    fn counter_owners(&self, file: &TableFile, trace: &ProcessTrace) -> Result<Column<u32>> {
        let (listed, count) = (&self.export.processes[self.position].counter_owners, trace.counters.len());
        let owners: Vec<u32> = if !listed.is_empty() {
            listed
                .iter()
                .flat_map(|(row, counters)| std::iter::repeat_n(*row, *counters))
                .take(count)
                .collect()
        } else if count > 0 {
            let by_id = manifest::rows_by_id(&trace.dispatches);
            file.integers(self.position, "dispatch_id", |id| by_id.get(id).unwrap_or(u32::NULL))?
        } else {
            Vec::new()
        };
        if owners.len() != count || owners.iter().any(|row| *row as usize >= trace.dispatches.len()) {
            return Err(Error::file(&file.path, "is damaged: a counter belongs to no dispatch"));
        }
        Ok(owners.into())
    }
}
