//! A capture in other tools' formats: a directory of tables, or a timeline.

pub(crate) mod perfetto;
pub(crate) mod tables;

use std::sync::Mutex;

use crate::error::Result;
use crate::parallel::lock;
use crate::read::{Trace, Warnings};
use crate::trace::{ProcessTrace, Want};

/// Hands `write` each process in order. Writing is slower than reading, so readers wait for it
/// instead of piling processes up in memory.
fn write_each(
    trace: &Trace,
    want: Want,
    mut write: impl FnMut(ProcessTrace) -> Result<()> + Send,
) -> Result<Warnings> {
    let writing = Mutex::new(());
    let wait = |process| {
        drop(lock(&writing));
        Ok(process)
    };
    trace.map(want, wait, |process| {
        let _writing = lock(&writing);
        write(process)
    })
}
