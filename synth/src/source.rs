//! What the writers read from, so that a capture need not fit in memory.

use std::fs::{self, File};
use std::io::{BufWriter, ErrorKind};
use std::path::Path;

use crate::{Result, Run};

/// One process, whose records come a chunk at a time.
pub(crate) trait Source {
    /// The process, its agents and its kernels. Writers take no records from it.
    fn head(&self) -> &Run;

    /// Visits the same chunks each time it is called.
    fn each_chunk(&self, visit: &mut dyn FnMut(&Run) -> Result<()>) -> Result<()>;
}

impl Source for Run {
    fn head(&self) -> &Run {
        self
    }

    fn each_chunk(&self, visit: &mut dyn FnMut(&Run) -> Result<()>) -> Result<()> {
        visit(self)
    }
}

/// Makes the file's directory, and removes an earlier file of that name.
pub(crate) fn make_room(path: &Path) -> Result<()> {
    let made = path.parent().map_or(Ok(()), fs::create_dir_all);
    match made.and_then(|()| fs::remove_file(path)) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(cannot_write(path, error).into()),
        _ => Ok(()),
    }
}

pub(crate) fn create(path: &Path) -> Result<BufWriter<File>> {
    make_room(path)?;
    let file = File::create(path).map_err(|error| cannot_write(path, error))?;
    Ok(BufWriter::with_capacity(1 << 16, file))
}

fn cannot_write(path: &Path, error: std::io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}
