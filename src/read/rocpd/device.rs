//! Dispatches, copies and allocations.

use super::Context;
use super::catalogue::{Kernel, Referrer};
use super::table_set::RecordBatch;
use crate::base::error::Result;
use crate::read::source::Drain;
use crate::read::sqlite::SqliteRow;
use crate::read::vocabulary;
use crate::trace::{
    Allocation, Allocations, Cell, Column, Copies, Counters, Dispatch, Dispatches, IdMap, MemoryCopy, Name,
    Oddity, ProcessRecords, Samples, Want,
};

/// Returns the dispatch row of each event id, if counters or samples are wanted.
pub(super) fn read_dispatches(
    context: &Context,
    records: &mut ProcessRecords,
    drain: Drain,
) -> Result<IdMap<u32>> {
    let &Context { set, want, catalogue, events } = context;
    let mut dispatch_of_event = IdMap::default();
    // Telling samples from counters takes the dispatches' events too.
    let owns_values = want.any(Counters::ALL | Samples::ALL);
    if !want.any(Dispatches::ALL) && !owns_values {
        return Ok(dispatch_of_event);
    }
    let columns = [
        "start",
        "end",
        "kernel_id",
        "agent_id",
        "event_id",
        "dispatch_id",
        "queue_id",
        "stream_id",
        "tid",
        "grid_size_x",
        "grid_size_y",
        "grid_size_z",
        "workgroup_size_x",
        "workgroup_size_y",
        "workgroup_size_z",
        "group_segment_size",
        "private_segment_size",
        "graph_exec_id",
        "graph_node_id",
    ];
    let wants = |columns: Want| want.any(columns);
    let (agent, correlation) = (wants(Dispatches::agent_id), wants(Dispatches::correlation_id));
    let (queue, stream, thread) =
        (wants(Dispatches::queue_id), wants(Dispatches::stream_id), wants(Dispatches::thread_id));
    let (kernel, grid_x) = (wants(Dispatches::ALL), wants(Dispatches::grid_x));
    let rest_of_shape = wants(Dispatches::shapes().without(Dispatches::grid_x));
    let ids = wants(Dispatches::dispatch_id | Dispatches::kernel_id);
    let details = wants(
        Dispatches::lds_bytes | Dispatches::scratch_bytes | Dispatches::graph_id | Dispatches::graph_node_id,
    );
    let basics = Dispatches::times() | Dispatches::name | Dispatches::agent_id | Dispatches::correlation_id;
    let more_than_basics = wants(Dispatches::ALL.without(basics));
    let add_row = |batch: &mut RecordBatch, row: &SqliteRow| {
        if owns_values {
            batch.event_ids.push(row.int(4));
        }
        let from = &mut Referrer { table: "kernel_dispatch", row, oddities: &mut batch.oddities };
        let kernel = if kernel { catalogue.kernel(from, 2) } else { Kernel::UNKNOWN };
        let mut dispatch = Dispatch {
            start_ns: row.int(0),
            end_ns: row.int(1),
            name: kernel.name,
            agent_id: if agent { catalogue.agent(from, 3, true) } else { u32::NULL },
            correlation_id: if correlation { events.get(from, 4).correlation_id } else { i64::NULL },
            ..Dispatch::default()
        };
        // A push of its own, in which the other columns cost nothing.
        if !more_than_basics {
            return batch.tables.dispatches.push(dispatch);
        }
        dispatch = Dispatch {
            vgprs: kernel.vgprs,
            accum_vgprs: kernel.accum_vgprs,
            sgprs: kernel.sgprs,
            queue_id: if queue { catalogue.queue(from, 6) } else { i64::NULL },
            stream_id: if stream { catalogue.stream(from, 7) } else { i64::NULL },
            thread_id: if thread { catalogue.thread(from, 8) } else { u32::NULL },
            grid_x: if grid_x { row.int(9) } else { i64::NULL },
            ..dispatch
        };
        if ids {
            (dispatch.kernel_id, dispatch.dispatch_id) = (row.int(2), row.int(5));
        }
        if rest_of_shape {
            // A size that does not fit is as invalid as 0, and must not pass for "not recorded".
            let size =
                |column| row.int(column).known().map_or(u32::NULL, |size| u32::try_from(size).unwrap_or(0));
            (dispatch.grid_y, dispatch.grid_z) = (row.int(10), row.int(11));
            (dispatch.workgroup_x, dispatch.workgroup_y, dispatch.workgroup_z) =
                (size(12), size(13), size(14));
        }
        if details {
            (dispatch.lds_bytes, dispatch.scratch_bytes) = (row.short(15), row.short(16));
            dispatch.graph_id = Some(row.int(17)).filter(|graph| *graph != 0).unwrap_or(i64::NULL);
            // Nodes count from 0, which is also what a dispatch outside any graph has.
            dispatch.graph_node_id = dispatch.graph_id.known().map_or(u32::NULL, |_| row.short(18));
        }
        batch.tables.dispatches.push(dispatch);
    };
    let mut rows = 0;
    set.scan_records("kernel_dispatch", &columns, want, add_row, |batch| {
        for event_id in &batch.event_ids {
            if !event_id.is_null() {
                dispatch_of_event.insert(*event_id, rows);
            }
            rows += 1;
        }
        // Saves a copy when each batch is drained.
        if records.dispatches.is_empty() {
            std::mem::swap(&mut records.tables.dispatches, &mut batch.tables.dispatches);
        }
        batch.append_to(records);
        if !owns_values {
            drain(0, records);
        }
    })?;
    Ok(dispatch_of_event)
}

pub(super) fn read_copies(context: &Context, records: &mut ProcessRecords) -> Result<()> {
    let &Context { set, want, catalogue, events } = context;
    if !want.any(Copies::ALL) {
        return Ok(());
    }
    let columns =
        ["start", "end", "name_id", "src_agent_id", "dst_agent_id", "size", "stream_id", "tid", "event_id"];
    let add_row = |batch: &mut RecordBatch, row: &SqliteRow| {
        let from = &mut Referrer { table: "memory_copy", row, oddities: &mut batch.oddities };
        batch.tables.copies.push(MemoryCopy {
            start_ns: row.int(0),
            end_ns: row.int(1),
            name: catalogue.name(from, 2),
            src_agent_id: catalogue.agent(from, 3, false),
            dst_agent_id: catalogue.agent(from, 4, false),
            bytes: row.int(5),
            stream_id: catalogue.stream(from, 6),
            thread_id: catalogue.thread(from, 7),
            correlation_id: events.get(from, 8).correlation_id,
            ..MemoryCopy::default()
        });
    };
    set.scan_records("memory_copy", &columns, want, add_row, |batch| batch.append_to(records))?;
    let mut directions = rustc_hash::FxHashMap::default();
    let copies = &mut records.tables.copies;
    for row in 0..copies.len() {
        let name = copies.name.at(row);
        copies.direction.set(
            row,
            *directions.entry(name).or_insert_with(|| vocabulary::direction(records.names.text(name))),
        );
    }
    Ok(())
}

pub(super) fn read_allocations(context: &Context, records: &mut ProcessRecords) -> Result<()> {
    let &Context { set, want, catalogue, events } = context;
    if !want.any(Allocations::ALL) {
        return Ok(());
    }
    let columns =
        ["start", "end", "type", "level", "agent_id", "address", "size", "queue_id", "tid", "event_id"];
    let add_row = |batch: &mut RecordBatch, row: &SqliteRow| {
        let from = &mut Referrer { table: "memory_allocate", row, oddities: &mut batch.oddities };
        let [(name, _), (_, level)] =
            [2, 3].map(|column| vocabulary::allocation(&row.text(column).unwrap_or_default()));
        batch.tables.allocations.push(Allocation {
            start_ns: row.int(0),
            end_ns: row.int(1),
            name,
            level,
            agent_id: if name == Name::ALLOC {
                catalogue.agent(from, 4, false)
            } else {
                catalogue.agent_if_known(row.int(4))
            },
            address: row.int(5),
            bytes: row.int(6),
            queue_id: if level == Name::SCRATCH { row.int(7) } else { i64::NULL },
            thread_id: catalogue.thread(from, 8),
            correlation_id: events.get(from, 9).correlation_id,
        });
    };
    set.scan_records("memory_allocate", &columns, want, add_row, |batch| batch.append_to(records))
}

/// Prototypes of rocprofiler-systems stored the size of the record's C struct as the byte count:
/// one small number in every row.
pub(super) fn withhold_record_sizes(records: &mut ProcessRecords) {
    const STRUCT_SIZES: std::ops::Range<i64> = 64..256;
    for (table, sizes) in [
        ("memory_copy", &mut records.tables.copies.bytes),
        ("memory_allocate", &mut records.tables.allocations.bytes),
    ] {
        if let [first, rest @ ..] = &sizes.to_vec()[..]
            && !rest.is_empty()
            && STRUCT_SIZES.contains(first)
            && rest.iter().all(|size| size == first)
        {
            let place = || format!("every size in rocpd_{table} is {first}");
            records.oddities.note_many(Oddity::RecordSizeAsPayload, rest.len() as u64 + 1, place);
            *sizes = Column::default();
        }
    }
}
