//! rocpd databases, from rocprofv3 and rocprofiler-systems. Only the base tables are read: the
//! views are slow, differ by writer, and drop rows whose references do not resolve.

mod catalogue;
mod counters;
mod device;
mod events;
mod host;
pub(crate) mod identity;
mod kfd;
pub(crate) mod secrets;
mod table_set;

use std::sync::Arc;

use self::catalogue::Catalogue;
use self::events::Events;
use self::table_set::TableSet;
use super::detect::Detected;
use super::source::{Drain, Reader, Source};
use super::sqlite::{Database, Location};
use crate::error::Result;
use crate::trace::{Oddity, ProcessTrace, Want};

pub(super) fn detect(database: &Arc<Database>) -> Result<Option<Detected>> {
    let suffixes = table_set::suffixes(database);
    if suffixes.is_empty() {
        return Ok(None);
    }
    let mut sources = Vec::new();
    for suffix in &suffixes {
        let set = TableSet { database, suffix, process_key: None };
        let metadata = identity::Metadata::read(&set)?;
        set.require_known_shape(metadata.version.as_deref())?;
        let processes = identity::processes(&set, &metadata)?;
        let shared = processes.len() > 1;
        for (key, process) in processes {
            let reader = Rocpd {
                location: database.location.clone(),
                merged: (suffixes.len() > 1).then(|| database.clone()),
                suffix: suffix.clone(),
                process_key: shared.then_some(key),
                is_prototype: metadata.is_prototype,
            };
            sources.push(Source::new(database.path(), vec![process], reader));
        }
    }
    Ok(Some(Detected::Capture(sources)))
}

struct Rocpd {
    location: Arc<Location>,
    /// A merged file stays open, since its long schema is slow to parse for each process. Others
    /// are closed, since there can be thousands.
    merged: Option<Arc<Database>>,
    suffix: String,
    process_key: Option<i64>,
    is_prototype: bool,
}

/// What the record tables refer to.
struct Context<'a> {
    set: &'a TableSet<'a>,
    want: Want,
    catalogue: &'a Catalogue,
    events: &'a Events,
}

impl Reader for Rocpd {
    fn read(&self, want: Want, processes: &mut Vec<ProcessTrace>, drain: Drain) -> Result<()> {
        let database = match &self.merged {
            Some(database) => database.clone(),
            None => Arc::new(Database::open(self.location.clone())?),
        };
        let set = TableSet { database: &database, suffix: &self.suffix, process_key: self.process_key };
        let trace = &mut processes[0];
        if self.location.recovered {
            trace
                .oddities
                .note(Oddity::RecoveredJournal, || format!("{}-journal", self.location.path.display()));
        }
        let catalogue = Catalogue::read(&set, want, trace)?;
        let events = Events::read(&set, want, &catalogue, trace)?;
        let context = Context { set: &set, want, catalogue: &catalogue, events: &events };
        let dispatch_of_event = device::read_dispatches(&context, trace, drain)?;
        host::read_regions(&context, trace, drain)?;
        host::read_instants(&context, trace)?;
        device::read_copies(&context, trace)?;
        device::read_allocations(&context, trace)?;
        counters::read(&context, &dispatch_of_event, trace)?;
        kfd::read(&context, trace)?;
        if self.is_prototype {
            device::withhold_record_sizes(trace);
            events.count_unused(&set, trace)?;
        }
        database.confirm_unchanged()
    }

    fn database(&self) -> Option<Arc<Location>> {
        Some(self.location.clone())
    }
}
