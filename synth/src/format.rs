//! The three formats of rocprofv3, each in its current form.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::source::Source;
use crate::{Csv, Json, Result, Rocpd, Run};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Rocpd,
    Csv,
    Json,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::Rocpd, Self::Csv, Self::Json];

    pub fn name(self) -> &'static str {
        match self {
            Self::Rocpd => "rocpd",
            Self::Csv => "csv",
            Self::Json => "json",
        }
    }

    /// Writes each run under `dir/<hostname>/`, as rocprofv3 does, and returns `dir`.
    pub fn write_all(self, runs: &[Run], dir: impl AsRef<Path>) -> Result<PathBuf> {
        let dir = dir.as_ref();
        let mut seen = HashSet::new();
        for run in runs {
            if !seen.insert((&run.hostname, run.pid)) {
                return Err(format!("two runs have pid {} on {}", run.pid, run.hostname).into());
            }
            run.write(self, dir.join(&run.hostname))?;
        }
        Ok(dir.into())
    }

    pub(crate) fn write_source(self, source: &dyn Source, dir: &Path) -> Result<PathBuf> {
        match self {
            Self::Rocpd => Rocpd::default().write_source(source, dir),
            Self::Csv => Csv::default().write_sources(&[source], dir),
            Self::Json => Json::default().write_sources(&[source], dir),
        }
    }
}

impl Run {
    /// Writes the run into `dir`, which is made if need be, and returns the file to open:
    /// for CSV, the first of the run's files that holds records.
    pub fn write(&self, format: Format, dir: impl AsRef<Path>) -> Result<PathBuf> {
        format.write_source(self, dir.as_ref())
    }
}
