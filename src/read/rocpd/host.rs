//! Calls and markers: regions, and the samples that stand for those of no length.

use rustc_hash::FxHashMap;

use super::catalogue::Referrer;
use super::table_set::RecordBatch;
use super::{Context, SYSTEMS};
use crate::base::error::Result;
use crate::read::source::Drain;
use crate::read::sqlite::SqliteRow;
use crate::read::vocabulary::{self, Category};
use crate::trace::{Call, Calls, IdMap, Marker, Markers, Name, Oddity, ProcessRecords, Tables};

/// Files a host record as a marker or a call.
#[inline(always)]
fn push(tables: &mut Tables, call: Call, message: Option<Name>, scope: Name) {
    let Call { thread_id, correlation_id, start_ns, end_ns, .. } = call;
    match message {
        Some(name) => {
            let kind = vocabulary::marker_kind(start_ns, end_ns);
            tables.markers.push(Marker { name, kind, thread_id, scope, correlation_id, start_ns, end_ns });
        }
        None => tables.calls.push(call),
    }
}

/// By event: the `kind` argument of each copy call. A large capture has several arguments a call, so
/// they are scanned only if there is a copy to hold them against.
fn asked_directions(context: &Context, records: &ProcessRecords) -> Result<IdMap<Name>> {
    let mut directions = IdMap::default();
    if !context.want.any(Calls::direction) || !records.names.iter().any(|name| name.starts_with("hipMemcpy"))
    {
        return Ok(directions);
    }
    let add_row = |batch: &mut Vec<(i64, Name)>, row: &SqliteRow| {
        if row.bytes(0) == Some(b"kind") {
            batch.push((row.int(1), vocabulary::direction(&row.text(2).unwrap_or_default())));
        }
    };
    context.set.scan("arg", &["name", "event_id", "value"], Vec::new, add_row, |batch| {
        for (event_id, direction) in batch {
            directions.insert(event_id, direction);
        }
    })?;
    Ok(directions)
}

/// rocprofiler-systems stores a mark as a region as long as its call, and nothing says which regions
/// those are. A very short one in which nothing else begins is taken for one.
pub(super) fn tell_marks(context: &Context, records: &mut ProcessRecords) -> Result<()> {
    const LONGEST_MARK_NS: i64 = 2_000;
    if records.process.producer != SYSTEMS {
        return Ok(());
    }
    let markers = &mut records.tables.markers;
    let short: Vec<_> =
        markers.intervals().filter(|(_, time)| (1..LONGEST_MARK_NS).contains(&time.duration())).collect();
    if short.is_empty() {
        return Ok(());
    }
    let mut starts = Vec::new();
    for table in ["region", "kernel_dispatch", "memory_copy"] {
        context.set.for_each(table, &["start"], |row| starts.push(row.int(0)))?;
    }
    starts.sort_unstable();
    for (row, time) in short {
        let before = |edge: i64| starts.partition_point(|start| *start < edge);
        if before(time.end) - before(time.start) == 1 {
            markers.kind.set(row, Name::MARK);
        }
    }
    Ok(())
}

pub(super) fn read_regions(context: &Context, records: &mut ProcessRecords, drain: Drain) -> Result<()> {
    let &Context { set, want, catalogue, events } = context;
    if !want.any(Calls::ALL | Markers::ALL) {
        return Ok(());
    }
    let directions = asked_directions(context, records)?;
    let scopes = records.names.classify(vocabulary::marker_scope);
    let is_bookkeeping = records.names.classify(vocabulary::is_roctx_bookkeeping);
    let add_row = |batch: &mut RecordBatch, row: &SqliteRow| {
        let from = &mut Referrer { table: "region", row, oddities: &mut batch.oddities };
        let event = events.get(from, 4);
        let name = catalogue.name(from, 2);
        let (domain, message) = match events.category(event) {
            Some(Category::Call(domain)) => (domain, None),
            Some(Category::Marker) if is_bookkeeping.at(name) => (Name::ROCTX, None),
            Some(Category::Marker) => (Name::NONE, Some(events.message(row.int(4)).unwrap_or(name))),
            Some(Category::Kfd) => return,
            Some(Category::Device) => {
                return from
                    .oddities
                    .note(Oddity::MirroredRegion, || format!("rocpd_region row {}", row.rowid));
            }
            None => (Name::NONE, None),
        };
        let thread_id = catalogue.thread(from, 3);
        let call = Call {
            name,
            domain,
            thread_id,
            correlation_id: event.correlation_id,
            start_ns: row.int(0),
            end_ns: row.int(1),
            direction: directions.get(row.int(4)).unwrap_or(Name::NONE),
        };
        push(&mut batch.tables, call, message, scopes.at(name));
    };
    set.scan_records("region", &["start", "end", "name_id", "tid", "event_id"], want, add_row, |batch| {
        batch.append_to(records);
        drain(0, records);
    })
}

/// A call or mark that starts and ends in the same nanosecond is stored as a sample, on a track
/// named after its category. Of such a call, the function's name is lost.
pub(super) fn read_instants(context: &Context, records: &mut ProcessRecords) -> Result<()> {
    let &Context { set, want, catalogue, events } = context;
    if !want.any(Calls::ALL | Markers::ALL) {
        return Ok(());
    }
    let mut tracks = FxHashMap::default();
    set.for_each("track", &["id", "name_id", "tid", "pid"], |row| {
        let name = catalogue.strings.get(row.int(1)).unwrap_or(Name::NONE);
        if set.process_key.is_none_or(|key| key == row.int(3)) {
            let is_api = records.names.text(name).to_lowercase().contains("_api");
            tracks.insert(row.int(0), (name, is_api, catalogue.thread_if_known(row.int(2))));
        }
    })?;
    let add_row = |batch: &mut RecordBatch, row: &SqliteRow| {
        let Some(&(name, is_api, thread_id)) = tracks.get(&row.int(1)) else { return };
        let event = events.get(&mut Referrer { table: "sample", row, oddities: &mut batch.oddities }, 2);
        let (domain, message) = match events.category(event) {
            Some(Category::Marker) => (Name::NONE, Some(events.message(row.int(2)).unwrap_or(name))),
            Some(Category::Call(domain)) if is_api => (domain, None),
            _ => return,
        };
        let call = Call {
            name,
            domain,
            thread_id,
            correlation_id: event.correlation_id,
            start_ns: row.int(0),
            end_ns: row.int(0),
            ..Call::default()
        };
        push(&mut batch.tables, call, message, Name::NONE);
    };
    set.scan_records("sample", &["timestamp", "track_id", "event_id"], want, add_row, |batch| {
        batch.append_to(records)
    })
}
