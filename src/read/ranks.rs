//! Numbers the processes of a TRACE.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::source::Source;
use crate::trace::Process;

/// The N of the nearest `pmc_N` or `pass_N` directory above a file.
fn pass_of(path: &Path) -> Option<u32> {
    path.parent()?.iter().rev().take(3).find_map(|part| {
        let part = part.to_str()?;
        part.strip_prefix("pmc_").or_else(|| part.strip_prefix("pass_"))?.parse().ok()
    })
}

/// Process ids follow the sources' order. So do ranks, within each counter pass, unless the
/// capture records distinct ones; processes without one, such as a launcher, then come last.
pub(super) fn number(sources: &mut [Source]) {
    let mut passes: BTreeMap<Option<u32>, Vec<&mut Process>> = BTreeMap::new();
    for (process, process_id) in sources.iter_mut().flat_map(|source| &mut source.processes).zip(0..) {
        process.process_id = process_id;
        process.pass = process.pass.or_else(|| pass_of(&process.path));
        passes.entry(process.pass).or_default().push(process);
    }
    for processes in passes.values_mut() {
        let recorded: Vec<u32> = processes.iter().filter_map(|process| process.recorded_rank).collect();
        let distinct: BTreeSet<u32> = recorded.iter().copied().collect();
        let trusted = distinct.len() == recorded.len();
        let mut next = distinct.last().filter(|_| trusted).map_or(0, |last| last.saturating_add(1));
        for process in processes {
            process.rank = process.recorded_rank.filter(|_| trusted).unwrap_or_else(|| {
                next = next.saturating_add(1);
                next - 1
            });
        }
    }
}
