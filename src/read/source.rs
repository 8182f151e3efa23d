//! What every format's reader offers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::sqlite::Location;
use crate::error::Result;
use crate::trace::{Process, ProcessTrace, Want};

/// Lets the caller fold and clear a process's dispatches and calls so far. A reader calls it
/// between batches if it will not look at those rows again.
pub(crate) type Drain<'a> = &'a mut (dyn FnMut(usize, &mut ProcessTrace) + Send);

pub(crate) trait Reader: Send + Sync {
    /// Fills `processes`, which start out as the [`Source`]'s, with at least the wanted columns.
    /// `drain` takes a position in `processes`.
    fn read(&self, want: Want, processes: &mut Vec<ProcessTrace>, drain: Drain) -> Result<()>;

    /// For a format that shows how many processes it holds only when read through: that number.
    /// Such a source lists one process, and `read` appends any others.
    fn count_processes(&self) -> Result<Option<usize>> {
        Ok(None)
    }

    /// Whether this is rocvet's own export, whose rows were repaired and counted before.
    fn is_export(&self) -> bool {
        false
    }

    /// The rocpd database, for SQL over its own tables and views.
    fn database(&self) -> Option<Arc<Location>> {
        None
    }
}

/// The records of one run in one format, and the unit of parallel work: nearly always one process.
pub(crate) struct Source {
    /// At least one, the main file first.
    pub files: Vec<PathBuf>,
    /// What is known of its processes without reading the records; at least one.
    pub processes: Vec<Process>,
    /// The name that this run's files share across formats, as in `<run>_results.db`.
    pub run: String,
    pub reader: Box<dyn Reader>,
}

impl Source {
    /// A source of one file.
    pub fn new(path: &Path, processes: Vec<Process>, reader: impl Reader + 'static) -> Self {
        let stem = stem(path);
        let run = stem.strip_suffix("_results").unwrap_or(&stem).to_owned();
        Self { files: vec![path.to_owned()], processes, run, reader: Box::new(reader) }
    }

    pub fn path(&self) -> &Path {
        &self.files[0]
    }

    pub fn format(&self) -> &str {
        &self.processes[0].format
    }
}

/// A file's name without a `.gz` or `.zst` ending.
pub(crate) fn unpacked_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    [".gz", ".zst", ".zstd"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name).to_owned()
}

/// [`unpacked_name`] without its extension.
pub(crate) fn stem(path: &Path) -> String {
    let name = unpacked_name(path);
    name.rsplit_once('.').map_or(name.as_str(), |(stem, _)| stem).to_owned()
}

/// The directory that a file is in; `.` for a bare name.
pub(crate) fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A process of which only the file and the format are known yet.
pub(crate) fn process(path: &Path, format: &str, producer: &str) -> Process {
    Process {
        path: path.to_owned(),
        format: format.to_owned(),
        producer: producer.to_owned(),
        ..Process::default()
    }
}
