//! The example captures that the repository keeps in `testdata/`.

use std::path::Path;

use crate::{Format, GraphBubbles, ManagedMemory, Result, StreamReuse, Training};

/// Writes `training/`, `counter-passes/`, `graph-bubbles/`, `managed-memory/` and `stream-reuse/` under `dir`.
pub fn write_testdata(dir: impl AsRef<Path>) -> Result<()> {
    let dir = dir.as_ref();
    let training = Training { ranks: 2, ..Training::default() };
    for run in training.runs() {
        run.write(Format::Rocpd, dir.join("training"))?;
    }
    let graph = GraphBubbles::default().run();
    graph.write(Format::Csv, dir.join("graph-bubbles"))?;
    ManagedMemory::default().run().write(Format::Rocpd, dir.join("managed-memory"))?;
    crate::write_counter_passes(Format::Csv, &dir.join("counter-passes"))?;
    let streams = dir.join("stream-reuse");
    StreamReuse::default().run().write(Format::Json, &streams)?;
    StreamReuse::write_pointers(&streams)?;
    Ok(())
}
