//! Tells what a file is, by its content.

use std::path::Path;
use std::sync::Arc;

use super::csv::CsvFile;
use super::source::{Source, unpacked_name};
use super::sqlite::{self, Database, Location};
use super::{compute, legacy, no_trace, parquet, rocpd, rocprofv3_csv, rocprofv3_json, stream};
use crate::error::Result;
use crate::units::listed;

pub(crate) enum Detected {
    Capture(Vec<Source>),
    /// One of the files of a rocprofv3 CSV run.
    CsvPart(rocprofv3_csv::Part),
    /// No capture: what the file is instead, continuing "PATH: ".
    Other(String),
}

type DatabaseFormat = fn(&Arc<Database>) -> Result<Option<Detected>>;
type CsvFormat = fn(&CsvFile) -> Result<Option<Detected>>;
type JsonFormat = fn(&Path, &[u8]) -> Result<Option<Detected>>;

// The first format to recognize a file takes it.
const DATABASE_FORMATS: &[DatabaseFormat] =
    &[legacy::rpd::detect, rocpd::detect, legacy::v1_database::detect];
const CSV_FORMATS: &[CsvFormat] = &[compute::detect, rocprofv3_csv::detect, legacy::detect_csv];
const JSON_FORMATS: &[JsonFormat] = &[rocprofv3_json::detect];

const EXPECTED: &str = "rocvet reads rocpd databases and the CSV and JSON files of the rocprof tools";

pub(crate) fn detect(path: &Path) -> Result<Detected> {
    if path.ends_with(parquet::manifest::NAME) {
        return parquet::detect(path);
    }
    let magic = stream::head(path, 64)?;
    if magic.starts_with(b"PAR1") {
        let manifest = parquet::manifest::NAME;
        return Ok(Detected::Other(format!(
            "is Parquet, but not in an export of rocvet: there is no {manifest} beside it"
        )));
    }
    if magic.starts_with(sqlite::MAGIC) {
        return detect_database(path);
    }
    if magic.is_empty() {
        return Ok(Detected::Other(
            "is empty (0 bytes); the profiler may have been killed before it wrote anything".into(),
        ));
    }
    if sqlite::MAGIC.starts_with(&magic) {
        return Ok(Detected::Other("is truncated: it ends inside the SQLite header".into()));
    }
    let head = stream::head(path, CsvFile::HEAD_BYTES)?;
    if let Some(what) = no_trace::binary(path, &head) {
        return Ok(Detected::Other(what));
    }
    if matches!(head.trim_ascii_start().first(), Some(b'{' | b'[')) {
        for format in JSON_FORMATS {
            if let Some(detected) = format(path, &head)? {
                return Ok(detected);
            }
        }
        let unknown = || format!("is JSON, but has no \"rocprofiler-sdk-tool\" key; {EXPECTED}");
        return Ok(Detected::Other(no_trace::json(&head).unwrap_or_else(unknown)));
    }
    let (mut widest, mut missing) = (None, None);
    for file in CsvFile::candidates(path, &head) {
        for format in CSV_FORMATS {
            if let Some(detected) = format(&file)? {
                return Ok(detected);
            }
        }
        if let Some(what) = no_trace::csv(&file) {
            return Ok(Detected::Other(what));
        }
        missing = missing.or_else(|| rocprofv3_csv::missing_column(&file).or(legacy::missing_column(&file)));
        widest = widest.or(Some(file));
    }
    if let Some(column) = missing {
        return Ok(Detected::Other(format!("looks like a capture's CSV file, but has no {column} column")));
    }
    Ok(Detected::Other(match widest {
        _ if unpacked_name(path).ends_with(".db") => "is not a SQLite database".to_owned(),
        Some(file) => format!(
            "has the columns {}, which are not those of a capture; {EXPECTED}",
            listed(file.column_names(), 5)
        ),
        None => format!("is not a SQLite database, CSV or JSON; {EXPECTED}"),
    }))
}

fn detect_database(path: &Path) -> Result<Detected> {
    let database = Arc::new(Database::open(Arc::new(Location::find(path)?))?);
    for format in DATABASE_FORMATS {
        if let Some(detected) = format(&database)? {
            return Ok(detected);
        }
    }
    if let Some(what) = no_trace::database(&database) {
        return Ok(Detected::Other(what));
    }
    let tables = match listed(database.table_names(), 4) {
        none if none.is_empty() => "it has no tables".to_owned(),
        some => format!("its tables are {some}"),
    };
    Ok(Detected::Other(format!("is a SQLite database, but not a rocpd capture: {tables}")))
}

/// Whether a profiler gave this file its name. In a directory, such a file that cannot be read
/// is a lost rank, and not something to pass over.
pub(crate) fn is_named_like_a_capture(path: &Path) -> bool {
    let name = unpacked_name(path);
    let ends_with_any = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    ends_with_any(&["_results.db", ".rpd"])
        || (name.starts_with("rocpd") && name.ends_with(".db"))
        || rocprofv3_csv::is_named_like_a_part(path)
        // Benchmarks write files of this name too, so only an empty one, or one with a pid, counts.
        || name.strip_suffix("_results.json").is_some_and(|prefix| {
            prefix.parse::<u32>().is_ok() || path.metadata().is_ok_and(|file| file.len() == 0)
        })
}
