//! The tables and views of each schema version.
//!
//! There are no foreign keys or checks, so that any fault can be written.

/// Column lists. A leading `2:` or `3-4:` limits a table or a column to those patch versions.
/// A column is an integer unless it names a type.
const TABLES: &[(&str, &str)] = &[
    ("string", "string TEXT NOT NULL UNIQUE"),
    (
        "info_node",
        "hash BIGINT, machine_id TEXT, system_name TEXT, hostname TEXT, release TEXT,
         version TEXT, hardware_name TEXT, domain_name TEXT",
    ),
    (
        "info_process",
        "nid, ppid, pid, init BIGINT, fini BIGINT, start BIGINT, end BIGINT, command TEXT,
         environment JSONB, extdata JSONB",
    ),
    ("info_thread", "nid, ppid, pid, tid, name TEXT, start BIGINT, end BIGINT, extdata JSONB"),
    (
        "info_agent",
        "nid, pid, type TEXT, absolute_index, logical_index, type_index, uuid, name TEXT,
         model_name TEXT, vendor_name TEXT, product_name TEXT, user_name TEXT, extdata JSONB",
    ),
    ("info_queue", "nid, pid, name TEXT, extdata JSONB"),
    ("info_stream", "nid, pid, name TEXT, extdata JSONB"),
    (
        "info_pmc",
        "nid, pid, agent_id, target_arch TEXT, event_code, instance_id, name TEXT, symbol TEXT,
         description TEXT, long_description TEXT, component TEXT, units TEXT, value_type TEXT,
         block TEXT, expression TEXT, is_constant, is_derived, 3:spm_support, 5:xcc,
         5:shader_engine, 5:shader_array, 5:wgp, 5:instance, extdata JSONB",
    ),
    (
        "info_code_object",
        "nid, pid, agent_id, uri TEXT, load_base BIGINT, load_size BIGINT, load_delta BIGINT,
         storage_type TEXT, extdata JSONB",
    ),
    (
        "info_kernel_symbol",
        "nid, pid, code_object_id, kernel_name TEXT, display_name TEXT, kernel_object,
         kernarg_segment_size, kernarg_segment_alignment, group_segment_size,
         private_segment_size, sgpr_count, arch_vgpr_count, accum_vgpr_count, extdata JSONB",
    ),
    ("track", "nid, pid, tid, name_id, extdata JSONB"),
    (
        "event",
        "category_id, stack_id, parent_stack_id, correlation_id, call_stack JSONB,
         line_info JSONB, extdata JSONB",
    ),
    ("arg", "event_id, position, type TEXT, name TEXT, value TEXT, extdata JSONB"),
    (
        "pmc_event",
        "event_id, 3:sample_id, pmc_id, value REAL, 3-4:xcc, 3-4:shader_engine, 3-4:instance,
         extdata JSONB",
    ),
    ("region", "nid, pid, tid, start BIGINT, end BIGINT, name_id, event_id, extdata JSONB"),
    ("sample", "track_id, timestamp BIGINT, event_id, extdata JSONB"),
    (
        "kernel_dispatch",
        "nid, pid, tid, agent_id, kernel_id, dispatch_id, queue_id, stream_id, 2:graph_exec_id,
         2:graph_node_id, start BIGINT, end BIGINT, private_segment_size, group_segment_size,
         workgroup_size_x, workgroup_size_y, workgroup_size_z, grid_size_x, grid_size_y,
         grid_size_z, region_name_id, event_id, extdata JSONB",
    ),
    (
        "memory_copy",
        "nid, pid, tid, start BIGINT, end BIGINT, name_id, dst_agent_id, dst_address,
         src_agent_id, src_address, size, queue_id, stream_id, 2:graph_exec_id, 2:graph_node_id,
         region_name_id, event_id, extdata JSONB",
    ),
    (
        "memory_allocate",
        "nid, pid, tid, agent_id, type TEXT, level TEXT, start BIGINT, end BIGINT, address, size,
         queue_id, stream_id, event_id, extdata JSONB",
    ),
    (
        "2:graph_launch",
        "nid, pid, tid, agent_id, queue_id, start BIGINT, end BIGINT, graph_exec_id,
         kernel_dispatch_count, event_id, extdata JSONB",
    ),
    (
        "4:hip_event",
        "nid, pid, tid, start BIGINT, end BIGINT, name_id, agent_id, queue_id, stream_id,
         hip_event_handle, source_queue_id, event_id, extdata JSONB",
    ),
];

/// The entry without its version prefix, if it exists in this version.
fn in_version(entry: &str, patch: u8) -> Option<&str> {
    let Some((versions, rest)) = entry.split_once(':') else {
        return Some(entry);
    };
    let (first, last) = versions.split_once('-').unwrap_or((versions, "255"));
    let range = first.parse().ok()?..=last.parse().ok()?;
    range.contains(&patch).then_some(rest)
}

/// Each table's name, and the name and type of its columns after `id` and `guid`.
fn layout(patch: u8) -> impl Iterator<Item = (&'static str, Vec<(&'static str, &'static str)>)> {
    TABLES.iter().filter_map(move |&(table, columns)| {
        let table = in_version(table, patch)?;
        let columns = columns
            .split(',')
            .filter_map(|column| in_version(column.trim(), patch))
            .map(|column| column.split_once(' ').unwrap_or((column, "INTEGER")));
        Some((table, columns.collect()))
    })
}

/// Whether this version lacks a column that another version has.
pub(super) fn lacks_column(patch: u8, table: &str, column: &str) -> bool {
    let entries = TABLES.iter().filter(|(name, _)| *name == table);
    entries
        .flat_map(|(_, columns)| columns.split(','))
        .filter(|entry| entry.rsplit(':').next() == Some(column))
        .any(|entry| in_version(entry.trim(), patch).is_none())
}

pub(super) fn table_name(table: &str, suffix: &str) -> String {
    format!("\"rocpd_{table}{}\"", suffix.replace('"', "\"\""))
}

/// The SQL that creates one process's tables.
pub(super) fn tables(patch: u8, suffix: &str, guid: &str) -> String {
    let key = "id INTEGER NOT NULL PRIMARY KEY";
    let guid = format!("guid TEXT NOT NULL DEFAULT '{}'", guid.replace('\'', "''"));
    let metadata = table_name("metadata", suffix);
    let mut sql = format!("CREATE TABLE {metadata} ({key}, tag TEXT, value TEXT);");
    for (table, columns) in layout(patch) {
        sql += &format!("CREATE TABLE {} ({key}, {guid}", table_name(table, suffix));
        for (name, kind) in columns {
            let default = if kind == "JSONB" { " DEFAULT '{}'" } else { "" };
            sql += &format!(", \"{name}\" {kind}{default}");
        }
        sql += ");";
    }
    sql
}

/// The SQL that creates the alias views over all processes, and the public views.
pub(super) fn views(patch: u8, suffixes: &[String]) -> String {
    let mut sql = String::new();
    for table in layout(patch).map(|(table, _)| table).chain(["metadata"]) {
        let select = |suffix: &String| format!("SELECT * FROM {}", table_name(table, suffix));
        let selects: Vec<_> = suffixes.iter().map(select).collect();
        let union = selects.join(" UNION ALL ");
        sql += &format!("CREATE VIEW rocpd_{table} AS {union};");
    }
    let not_spm = if patch >= 3 { "sample_id IS NULL" } else { "1" };
    sql + &include_str!("views.sql").replace("{not_spm}", not_spm)
}
