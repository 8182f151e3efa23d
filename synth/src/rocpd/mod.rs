//! Writes rocpd databases.

mod info;
mod kfd;
mod records;
mod schema;
mod tables;

use std::io::Write;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use crate::source::{Source, create, make_room};
use crate::{Result, Run};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Producer {
    #[default]
    Rocprofv3,
    /// rocprofiler-systems: row counters as keys, lower-case categories, a guid of 32 digits.
    Systems,
}

/// How to write rocpd. The default is schema `3`, from rocprofv3.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rocpd {
    pub producer: Producer,
    /// The schema is 3.0.`patch`, from 0 to 5.
    pub patch: u8,
    /// As early rocprofiler-systems: the metadata guid is `{{guid}}`, kernel names end in
    /// `.kd` or ` [clone .kd]`, and series sampled at one time share an event.
    pub early: bool,
}

impl Rocpd {
    /// Schema 3.0.`patch`, from rocprofv3.
    pub fn schema(patch: u8) -> Self {
        Self { patch, ..Self::default() }
    }

    pub fn systems() -> Self {
        Self { producer: Producer::Systems, ..Self::default() }
    }

    pub fn early_systems() -> Self {
        Self { early: true, ..Self::systems() }
    }

    /// Writes `<pid>_results.db`, or for rocprofiler-systems `rocpd-<pid>.db`.
    pub fn write(self, run: &Run, dir: impl AsRef<Path>) -> Result<PathBuf> {
        self.write_source(run, dir.as_ref())
    }

    /// Writes `merged.db`, with a set of tables a run. Unlike `rocpd merge`, not in WAL mode.
    pub fn write_merged(self, runs: &[Run], dir: impl AsRef<Path>) -> Result<PathBuf> {
        let sources: Vec<_> = runs.iter().map(|run| run as &dyn Source).collect();
        self.write_file(&sources, dir.as_ref().join("merged.db"))
    }

    /// Writes the directory `capture.rpdb`, with an `index.yaml` and a database a run.
    pub fn write_package(self, runs: &[Run], dir: impl AsRef<Path>) -> Result<PathBuf> {
        let package = dir.as_ref().join("capture.rpdb");
        let mut index = create(&package.join("index.yaml"))?;
        writeln!(index, "rocprofiler-sdk:\n  rocpd:")?;
        writeln!(index, "    rocpd_package_version: '1.0'")?;
        writeln!(index, "    path: .\n    files:")?;
        for (rank, run) in runs.iter().enumerate() {
            let name = format!("{rank}_{}_results.db", run.pid);
            writeln!(index, "    - {name}")?;
            self.write_file(&[run], package.join(name))?;
        }
        index.flush()?;
        Ok(package)
    }

    pub(crate) fn write_source(self, source: &dyn Source, dir: &Path) -> Result<PathBuf> {
        let pid = source.head().pid;
        let name = match self.producer {
            Producer::Rocprofv3 => format!("{pid}_results.db"),
            Producer::Systems => format!("rocpd-{pid}.db"),
        };
        self.write_file(&[source], dir.join(name))
    }

    fn write_file(self, sources: &[&dyn Source], path: PathBuf) -> Result<PathBuf> {
        make_room(&path)?;
        let db = Connection::open(&path)?;
        db.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")?;
        let mut suffixes = Vec::new();
        for &source in sources {
            let guid = self.guid(source.head());
            let suffix = format!("_{}", guid.replace('-', "_"));
            db.execute_batch(&schema::tables(self.patch, &suffix, &guid))?;
            info::ProcessWriter::new(&db, self, source.head(), &suffix).write(source)?;
            suffixes.push(suffix);
        }
        db.execute_batch(&schema::views(self.patch, &suffixes))?;
        db.execute_batch("COMMIT")?;
        Ok(path)
    }

    fn is_systems(self) -> bool {
        self.producer == Producer::Systems
    }

    fn guid(self, run: &Run) -> String {
        match self.producer {
            Producer::Rocprofv3 => run.guid.clone(),
            Producer::Systems => run.guid.replace('-', ""),
        }
    }
}
