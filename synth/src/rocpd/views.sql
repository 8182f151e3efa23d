-- The public views, with the column names of real files. As there, a record with a dangling
-- reference is missing from them.

CREATE VIEW processes AS
SELECT p.nid, n.machine_id, n.system_name, n.hostname, n.release AS system_release,
  n.version AS system_version, p.guid, p.ppid, p.pid, p.init, p.start, p.end, p.fini, p.command
FROM rocpd_info_process p
JOIN rocpd_info_node n ON (n.id, n.guid) = (p.nid, p.guid);

CREATE VIEW threads AS
SELECT p.nid, p.machine_id, p.system_name, p.hostname, p.system_release, p.system_version,
  t.guid, p.ppid, p.pid, t.tid, t.start, t.end, t.name
FROM rocpd_info_thread t
JOIN processes p ON p.guid = t.guid;

CREATE VIEW code_objects AS
SELECT o.id, o.guid, o.nid, o.pid, a.absolute_index AS agent_abs_index, o.uri, o.load_base,
  o.load_size, o.load_delta, o.storage_type AS storage_type_str,
  o.extdata ->> 'size' AS code_object_size, o.extdata ->> 'storage_type' AS storage_type,
  o.extdata ->> 'memory_base' AS memory_base, o.extdata ->> 'memory_size' AS memory_size
FROM rocpd_info_code_object o
JOIN rocpd_info_agent a ON (a.id, a.guid) = (o.agent_id, o.guid);

CREATE VIEW kernel_symbols AS
SELECT id, guid, nid, pid, code_object_id, kernel_name, display_name, kernel_object,
  kernarg_segment_size, kernarg_segment_alignment, group_segment_size, private_segment_size,
  sgpr_count, arch_vgpr_count, accum_vgpr_count, extdata ->> 'size' AS kernel_symbol_size,
  id AS kernel_id,
  extdata ->> 'kernel_code_entry_byte_offset' AS kernel_code_entry_byte_offset,
  extdata ->> 'formatted_kernel_name' AS formatted_kernel_name,
  extdata ->> 'demangled_kernel_name' AS demangled_kernel_name,
  extdata ->> 'truncated_kernel_name' AS truncated_kernel_name,
  extdata ->> '$.kernel_address.handle' AS kernel_address
FROM rocpd_info_kernel_symbol;

CREATE VIEW regions AS
SELECT r.id, r.guid, c.string AS category, n.string AS name, r.nid, r.pid, t.tid, r.start, r.end,
  r.end - r.start AS duration, r.event_id, e.stack_id, e.parent_stack_id,
  e.correlation_id AS corr_id, e.extdata, e.call_stack, e.line_info
FROM rocpd_region r
JOIN rocpd_event e ON (e.id, e.guid) = (r.event_id, r.guid)
JOIN rocpd_string c ON (c.id, c.guid) = (e.category_id, r.guid)
JOIN rocpd_string n ON (n.id, n.guid) = (r.name_id, r.guid)
JOIN rocpd_info_thread t ON (t.id, t.guid) = (r.tid, r.guid);

CREATE VIEW region_args AS
SELECT r.id, r.guid, r.nid, r.pid, a.type, a.name, a.value
FROM rocpd_arg a
JOIN rocpd_region r ON (r.event_id, r.guid) = (a.event_id, a.guid);

CREATE VIEW events_args AS
SELECT a.event_id, c.string AS category, e.stack_id, e.parent_stack_id, e.correlation_id,
  a.position AS arg_position, a.type AS arg_type, a.name AS arg_name, a.value AS arg_value,
  e.call_stack, e.line_info, a.extdata
FROM rocpd_arg a
JOIN rocpd_event e ON (e.id, e.guid) = (a.event_id, a.guid)
JOIN rocpd_string c ON (c.id, c.guid) = (e.category_id, a.guid);

CREATE VIEW samples AS
SELECT s.id, s.guid, c.string AS category, n.string AS name, k.nid, k.pid, t.tid, s.timestamp,
  s.event_id, e.stack_id, e.parent_stack_id, e.correlation_id AS corr_id, e.extdata,
  e.call_stack, e.line_info
FROM rocpd_sample s
JOIN rocpd_track k ON (k.id, k.guid) = (s.track_id, s.guid)
JOIN rocpd_event e ON (e.id, e.guid) = (s.event_id, s.guid)
JOIN rocpd_string c ON (c.id, c.guid) = (e.category_id, s.guid)
JOIN rocpd_string n ON (n.id, n.guid) = (k.name_id, s.guid)
JOIN rocpd_info_thread t ON (t.id, t.guid) = (k.tid, s.guid);

CREATE VIEW sample_regions AS
SELECT id, guid, category, name, nid, pid, tid, timestamp AS start, timestamp AS "end",
  0 AS duration, event_id, stack_id, parent_stack_id, corr_id, extdata, call_stack, line_info
FROM samples;

CREATE VIEW regions_and_samples AS
SELECT * FROM regions UNION ALL SELECT * FROM sample_regions;

CREATE VIEW kernels AS
SELECT d.id, d.guid, t.tid, c.string AS category, r.string AS region, k.display_name AS name,
  d.nid, d.pid, a.absolute_index AS agent_abs_index, a.logical_index AS agent_log_index,
  a.type_index AS agent_type_index, a.type AS agent_type, k.code_object_id, d.kernel_id,
  d.dispatch_id, d.stream_id, d.queue_id, q.name AS queue, s.name AS stream, d.start, d.end,
  d.end - d.start AS duration, d.grid_size_x AS grid_x, d.grid_size_y AS grid_y,
  d.grid_size_z AS grid_z, d.workgroup_size_x AS workgroup_x, d.workgroup_size_y AS workgroup_y,
  d.workgroup_size_z AS workgroup_z, d.group_segment_size AS lds_size,
  d.private_segment_size AS scratch_size, k.arch_vgpr_count AS vgpr_count, k.accum_vgpr_count,
  k.sgpr_count, k.group_segment_size AS static_lds_size,
  k.private_segment_size AS static_scratch_size, e.stack_id, e.parent_stack_id,
  e.correlation_id AS corr_id
FROM rocpd_kernel_dispatch d
JOIN rocpd_event e ON (e.id, e.guid) = (d.event_id, d.guid)
JOIN rocpd_string c ON (c.id, c.guid) = (e.category_id, d.guid)
JOIN rocpd_string r ON (r.id, r.guid) = (d.region_name_id, d.guid)
JOIN rocpd_info_kernel_symbol k ON (k.id, k.guid) = (d.kernel_id, d.guid)
JOIN rocpd_info_agent a ON (a.id, a.guid) = (d.agent_id, d.guid)
JOIN rocpd_info_thread t ON (t.id, t.guid) = (d.tid, d.guid)
JOIN rocpd_info_queue q ON (q.id, q.guid) = (d.queue_id, d.guid)
LEFT JOIN rocpd_info_stream s ON (s.id, s.guid) = (d.stream_id, d.guid);

CREATE VIEW memory_copies AS
SELECT m.id, m.guid, c.string AS category, m.nid, m.pid, t.tid, m.start, m.end,
  m.end - m.start AS duration, n.string AS name, r.string AS region_name, m.stream_id,
  m.queue_id, s.name AS stream_name, q.name AS queue_name, m.size,
  dst.name AS dst_device, dst.absolute_index AS dst_agent_abs_index,
  dst.logical_index AS dst_agent_log_index, dst.type_index AS dst_agent_type_index,
  dst.type AS dst_agent_type, m.dst_address,
  src.name AS src_device, src.absolute_index AS src_agent_abs_index,
  src.logical_index AS src_agent_log_index, src.type_index AS src_agent_type_index,
  src.type AS src_agent_type, m.src_address,
  e.stack_id, e.parent_stack_id, e.correlation_id AS corr_id
FROM rocpd_memory_copy m
JOIN rocpd_event e ON (e.id, e.guid) = (m.event_id, m.guid)
JOIN rocpd_string c ON (c.id, c.guid) = (e.category_id, m.guid)
JOIN rocpd_string n ON (n.id, n.guid) = (m.name_id, m.guid)
JOIN rocpd_info_thread t ON (t.id, t.guid) = (m.tid, m.guid)
JOIN rocpd_info_agent dst ON (dst.id, dst.guid) = (m.dst_agent_id, m.guid)
JOIN rocpd_info_agent src ON (src.id, src.guid) = (m.src_agent_id, m.guid)
LEFT JOIN rocpd_string r ON (r.id, r.guid) = (m.region_name_id, m.guid)
LEFT JOIN rocpd_info_queue q ON (q.id, q.guid) = (m.queue_id, m.guid)
LEFT JOIN rocpd_info_stream s ON (s.id, s.guid) = (m.stream_id, m.guid);

CREATE VIEW memory_allocations AS
SELECT m.id, m.guid, c.string AS category, m.nid, m.pid, t.tid, m.start, m.end,
  m.end - m.start AS duration, m.type, m.level, a.name AS agent_name,
  a.absolute_index AS agent_abs_index, a.logical_index AS agent_log_index,
  a.type_index AS agent_type_index, a.type AS agent_type, m.address, m.size, m.queue_id,
  q.name AS queue_name, m.stream_id, s.name AS stream_name, e.stack_id, e.parent_stack_id,
  e.correlation_id AS corr_id
FROM rocpd_memory_allocate m
JOIN rocpd_event e ON (e.id, e.guid) = (m.event_id, m.guid)
JOIN rocpd_string c ON (c.id, c.guid) = (e.category_id, m.guid)
JOIN rocpd_info_thread t ON (t.id, t.guid) = (m.tid, m.guid)
LEFT JOIN rocpd_info_agent a ON (a.id, a.guid) = (m.agent_id, m.guid)
LEFT JOIN rocpd_info_queue q ON (q.id, q.guid) = (m.queue_id, m.guid)
LEFT JOIN rocpd_info_stream s ON (s.id, s.guid) = (m.stream_id, m.guid);

CREATE VIEW scratch_memory AS
SELECT id, guid, nid, pid, type AS operation, agent_name, agent_abs_index, agent_log_index,
  agent_type_index, agent_type, queue_id, tid, 0 AS alloc_flags, start, "end", duration, size,
  address, corr_id AS correlation_id, stack_id, parent_stack_id, corr_id, category,
  '{}' AS event_extdata
FROM memory_allocations
WHERE level = 'SCRATCH';

CREATE VIEW pmc_info AS
SELECT i.id, i.guid, i.nid, i.pid, a.absolute_index AS agent_abs_index, i.is_constant,
  i.is_derived, i.name, i.description, i.block, i.expression
FROM rocpd_info_pmc i
JOIN rocpd_info_agent a ON (a.id, a.guid) = (i.agent_id, i.guid);

CREATE VIEW pmc_events AS
SELECT v.id, v.guid, v.pmc_id, v.event_id, c.string AS category, k.display_name AS name, d.nid,
  d.pid, d.dispatch_id, d.start, d.end, d.end - d.start AS duration, i.name AS counter_name,
  v.value AS counter_value
FROM rocpd_pmc_event v
JOIN rocpd_info_pmc i ON (i.id, i.guid) = (v.pmc_id, v.guid)
JOIN rocpd_event e ON (e.id, e.guid) = (v.event_id, v.guid)
JOIN rocpd_string c ON (c.id, c.guid) = (e.category_id, v.guid)
JOIN rocpd_kernel_dispatch d ON (d.event_id, d.guid) = (v.event_id, v.guid)
JOIN rocpd_info_kernel_symbol k ON (k.id, k.guid) = (d.kernel_id, v.guid);

CREATE VIEW counters_collection AS
SELECT v.id, v.guid, k.dispatch_id, k.kernel_id, v.event_id, k.corr_id AS correlation_id,
  k.stack_id, k.parent_stack_id, k.pid, k.tid, d.agent_id, k.agent_abs_index, k.agent_log_index,
  k.agent_type_index, k.agent_type, k.queue_id, d.grid_size_x, d.grid_size_y, d.grid_size_z,
  k.grid_x * k.grid_y * k.grid_z AS grid_size, k.name AS kernel_name, k.region AS kernel_region,
  d.workgroup_size_x, d.workgroup_size_y, d.workgroup_size_z,
  k.workgroup_x * k.workgroup_y * k.workgroup_z AS workgroup_size, k.lds_size AS lds_block_size,
  k.scratch_size, k.vgpr_count, k.accum_vgpr_count, k.sgpr_count, i.name AS counter_name,
  i.symbol AS counter_symbol, i.component, i.description, i.block, i.expression, i.value_type,
  i.id AS counter_id, v.value, k.start, k.end, i.is_constant, i.is_derived, k.duration,
  k.category, k.nid, d.extdata, k.code_object_id
FROM (
  SELECT min(id) AS id, guid, event_id, pmc_id, sum(value) AS value
  FROM rocpd_pmc_event
  WHERE {not_spm}
  GROUP BY guid, event_id, pmc_id
) v
JOIN rocpd_info_pmc i ON (i.id, i.guid) = (v.pmc_id, v.guid)
JOIN rocpd_kernel_dispatch d ON (d.event_id, d.guid) = (v.event_id, v.guid)
JOIN kernels k ON (k.id, k.guid) = (d.id, d.guid);

-- Times in the two rankings are microseconds.
CREATE VIEW top_kernels AS
SELECT k.display_name AS name, count(*) AS total_calls,
  sum(d.end - d.start) / 1e3 AS total_duration, sum(d.end - d.start) / count(*) / 1e3 AS average,
  1e2 * sum(d.end - d.start) / sum(sum(d.end - d.start)) OVER () AS percentage
FROM rocpd_kernel_dispatch d
JOIN rocpd_info_kernel_symbol k ON (k.id, k.guid) = (d.kernel_id, d.guid)
GROUP BY 1
ORDER BY 3 DESC;

CREATE VIEW top AS
SELECT name, count(*) AS total_calls, sum(duration) / 1e3 AS total_duration,
  sum(duration) / count(*) / 1e3 AS average,
  1e2 * sum(duration) / sum(sum(duration)) OVER () AS percentage
FROM (
  SELECT name, duration FROM kernels
  UNION ALL SELECT name, duration FROM memory_copies
  UNION ALL SELECT name, duration FROM regions
)
GROUP BY 1
ORDER BY 3 DESC;

CREATE VIEW busy AS
WITH work AS (
  SELECT guid, agent_id, start, "end" FROM rocpd_kernel_dispatch
  UNION ALL SELECT guid, dst_agent_id, start, "end" FROM rocpd_memory_copy
), totals AS (
  SELECT guid, agent_id, sum("end" - start) AS used,
    max(max("end")) OVER process - min(min(start)) OVER process AS wall
  FROM work
  GROUP BY guid, agent_id
  WINDOW process AS (PARTITION BY guid)
)
SELECT t.agent_id, a.type, t.used AS GpuTime, t.wall AS WallTime, 1.0 * t.used / t.wall AS Busy
FROM totals t
JOIN rocpd_info_agent a ON (a.id, a.guid) = (t.agent_id, t.guid);
