-- Which dispatches took far longer than is usual for their kernel?
--
-- Usual is the median of the same kernel with the same launch shape, in the same process and on
-- the same GPU.
--
-- @param factor=3  An outlier takes more than this many times the median.
-- @param min_calls=5  Leave out kernels with fewer dispatches of a shape.
--
-- @column name         The kernel.
-- @column rank         The rank.
-- @column dispatch_id  The dispatch.
-- @column duration_ns  Its time.
-- @column median_ns    The usual time.
-- @column ratio        duration_ns / median_ns.
-- @column start_ns     When it started.
-- @column process_id   The process.
-- @optional dispatch.dispatch_id dispatch.grid_x dispatch.grid_y dispatch.grid_z
-- @optional dispatch.workgroup_x dispatch.workgroup_y dispatch.workgroup_z
WITH compared AS (
  SELECT kernel, process_id, rank, dispatch_id, start_ns, duration_ns,
         median(duration_ns) OVER alike AS median_ns, count(*) OVER alike AS calls
  FROM (SELECT name_id(name) AS kernel, process_id, rank, agent_id, dispatch_id, start_ns, duration_ns,
               grid_x, grid_y, grid_z, workgroup_x, workgroup_y, workgroup_z
        FROM dispatch WHERE duration_ns >= 0)
  WINDOW alike AS (PARTITION BY process_id, agent_id, kernel, grid_x, grid_y, grid_z,
                                workgroup_x, workgroup_y, workgroup_z)
)
SELECT name_of(kernel) AS name, rank, dispatch_id, duration_ns, median_ns, 1.0 * duration_ns / median_ns AS ratio,
       start_ns, process_id
FROM compared
WHERE calls >= :min_calls AND duration_ns > :factor * median_ns
ORDER BY duration_ns - median_ns DESC, process_id, start_ns
