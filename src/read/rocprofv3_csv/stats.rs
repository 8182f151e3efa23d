//! The `kernel_stats.csv` that `--stats` writes beside a kernel trace, from the same records.

use std::path::{Path, PathBuf};

use crate::read::csv::{CsvFile, Record};
use crate::read::source::unpacked_name;
use crate::read::stream;
use crate::trace::Cell;

/// That file, and how many dispatches it counts. `None` unless it is there and can be read.
pub(crate) fn stated_dispatches(kernel_trace: &Path) -> Option<(PathBuf, u64)> {
    let name = format!("{}kernel_stats.csv", unpacked_name(kernel_trace).strip_suffix("kernel_trace.csv")?);
    let mut paths = ["", ".gz", ".zst"]
        .into_iter()
        .map(|packing| kernel_trace.with_file_name(format!("{name}{packing}")));
    let path = paths.find(|path| path.is_file())?;
    let head = stream::head(&path, CsvFile::HEAD_BYTES).ok()?;
    let file =
        CsvFile::candidates(&path, &head).find(|file| file.has_all(&["Name", "Calls", "TotalDurationNs"]))?;
    let (column, mut calls) = (file.column(&["Calls"]), 0);
    let add = |row: &Record| {
        calls += u64::from(row.short(column)?.known().unwrap_or(0));
        Ok(())
    };
    file.for_each(add).ok()?;
    Some((path, calls))
}
