//! The Perfetto trace beside a report of faults alone has a fault track and no migration track.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::{Log, Problems};
use crate::analysis::unified_memory::amd::Report;

const FAULT_TRACK: &str = "Unified Memory Page Faults";
const MIGRATION_TRACK: &str = "Unified Memory Migration Throughput";
const CHUNK_BYTES: u64 = 1 << 20;

/// Whether the file holds each track's name.
fn find_tracks(path: &Path) -> io::Result<[bool; 2]> {
    let (mut file, mut window, mut found) = (File::open(path)?, Vec::new(), [false; 2]);
    while (&mut file).take(CHUNK_BYTES).read_to_end(&mut window)? > 0 {
        for (found, track) in found.iter_mut().zip([FAULT_TRACK, MIGRATION_TRACK]) {
            *found |= memchr::memmem::find(&window, track.as_bytes()).is_some();
        }
        // Keeps enough for a name that two chunks share.
        window.drain(..window.len().saturating_sub(MIGRATION_TRACK.len()));
    }
    Ok(found)
}

fn problems(path: &Path) -> io::Result<Problems> {
    if path.metadata()?.len() == 0 {
        return Ok(vec!["the Perfetto trace is empty".to_owned()]);
    }
    let [has_faults, has_migrations] = find_tracks(path)?;
    let lacks = (!has_faults).then(|| format!("the Perfetto trace lacks the track \"{FAULT_TRACK}\""));
    let extra = has_migrations
        .then(|| format!("nothing migrated, but the Perfetto trace has the track \"{MIGRATION_TRACK}\""));
    Ok(lacks.into_iter().chain(extra).collect())
}

pub(super) fn check(json_path: &Path, report: &Report, log: &mut Log) {
    if report.page_faults == 0
        || report.devices.iter().flat_map(|device| &device.migrations).any(|row| row.count > 0)
    {
        return log.say("Perfetto fault-only validation skipped: this is not a report of faults alone");
    }
    let directory =
        json_path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let patterns = [("perfetto-trace", ".pftrace"), ("perfetto", ".pftrace"), ("perfetto", ".proto")];
    let Some(path) = patterns.iter().find_map(|(prefix, suffix)| log.first_match(directory, prefix, suffix))
    else {
        return log.say("Warning: no Perfetto trace found, so its tracks were not checked");
    };
    log.say(format_args!("Validating Perfetto fault-only tracks: {}", path.display()));
    let problems = problems(&path).unwrap_or_else(|error| vec![format!("{}: {error}", path.display())]);
    log.step("Perfetto fault-only track", problems);
}
