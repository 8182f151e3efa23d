//! Spreads one [`Fold`] over machines. The same command line runs in three roles: once to list
//! the shards, once for each shard, and once to merge what those printed. The merge feeds the
//! same code as a local run, so it gives the same result.
//!
//! The messages are lines of JSON between copies of one version of rocvet, and are never stored.

use std::io::{self, BufRead, Write};
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::source::Source;
use super::{Fold, Reduced, Trace, discover};
use crate::error::{Error, Result};
use crate::trace::Process;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Role {
    /// Print one line for each shard
    List,
    /// Read one such line from stdin, and print that shard's partial results
    Run,
    /// Read every shard's partial results from stdin, in the order of the list
    Merge,
}

/// One source, with the numbers that its processes have in the whole TRACE.
#[derive(Serialize, Deserialize)]
struct Shard {
    version: String,
    files: Vec<PathBuf>,
    processes: Vec<Process>,
}

#[derive(Serialize, Deserialize)]
struct Answer<T> {
    version: String,
    first_process_id: u32,
    processes: Vec<Reduced<T>>,
}

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn same_version(version: &str) -> Result<()> {
    if version == VERSION {
        return Ok(());
    }
    Err(Error::usage(format!(
        "rocvet {VERSION} and {version} cannot work together; install one version everywhere"
    )))
}

fn send(message: &impl Serialize) -> Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    serde_json::to_writer(&mut out, message).map_err(Error::usage)?;
    writeln!(out).and_then(|()| out.flush()).map_err(Error::writing)
}

/// `None` at the end of stdin.
fn receive<T: DeserializeOwned>() -> Result<Option<T>> {
    let parse = |line: io::Result<String>| serde_json::from_str(&line?).map_err(io::Error::from);
    let message = io::stdin().lock().lines().next().map(parse).transpose();
    message.map_err(|error| Error::usage(format!("a shard's message cannot be read: {error}")))
}

impl Trace {
    /// Opens a TRACE for one role. A worker opens only its own shard's files.
    pub(crate) fn open_as(role: Role, paths: &[PathBuf]) -> Result<Self> {
        if role != Role::Run {
            return Ok(Self { role: Some(role), ..Self::open(paths)? });
        }
        let shard: Shard = receive()?.ok_or_else(|| Error::usage("there is no shard on stdin"))?;
        same_version(&shard.version)?;
        let identity =
            |processes: &[Process]| processes.first().map(|process| (process.guid.clone(), process.pid));
        let mut sources = discover::discover(&shard.files)?.sources;
        sources.retain(|source| identity(&source.processes) == identity(&shard.processes));
        let [source] = &mut sources[..] else {
            return Err(Error::file(&shard.files[0], "has changed since the ranks were listed"));
        };
        source.processes = shard.processes;
        Ok(Self { role: Some(role), ..Self::of(sources) })
    }

    /// [`Self::fold`] in a role. Only the merge goes on to a result.
    pub(super) fn fold_as<F: Fold>(
        &self,
        role: Role,
        reduce: impl Fn(&Source) -> Result<Vec<Reduced<F::Partial>>>,
        mut accept: impl FnMut(Vec<Reduced<F::Partial>>) -> Result<()>,
    ) -> Result<()> {
        for source in self.sources_to_read() {
            let (version, first_process_id) = (VERSION.to_owned(), source.processes[0].process_id);
            match role {
                Role::List => send(&Shard {
                    version,
                    files: source.files.clone(),
                    processes: source.processes.clone(),
                })?,
                Role::Run => send(&Answer { version, first_process_id, processes: reduce(source)? })?,
                Role::Merge => {
                    let answer = receive::<Answer<F::Partial>>()?
                        .filter(|answer| answer.first_process_id == first_process_id);
                    let answer = answer.ok_or_else(|| {
                        Error::file(source.path(), "no worker's result for it reached the merge")
                    })?;
                    same_version(&answer.version)?;
                    accept(answer.processes)?;
                }
            }
        }
        match role {
            Role::Merge if receive::<serde::de::IgnoredAny>()?.is_some() => {
                Err(Error::usage("the merge got more results than there are ranks"))
            }
            Role::Merge => Ok(()),
            Role::List | Role::Run => Err(Error::nothing_more_to_print()),
        }
    }
}
