-- Which kernels launch too few workgroups to fill the GPU?
--
-- A workgroup runs on one compute unit, so a dispatch with fewer workgroups than units leaves some
-- idle. Needs a capture that records the GPU's size.
--
-- @param per_cu=1  A grid is small with fewer workgroups than this for each compute unit.
--
-- @column name        The kernel.
-- @column workgroups  Of each dispatch.
-- @column cu_count    The GPU's compute units.
-- @column calls       How many such dispatches there were, over all ranks.
-- @column total_ns    Their time.
-- @optional dispatch.grid_y dispatch.grid_z dispatch.workgroup_y dispatch.workgroup_z
WITH sized AS (
  SELECT d.name, cu_count, duration_ns,
         ((grid_x + workgroup_x - 1) / workgroup_x)
           * coalesce((grid_y + workgroup_y - 1) / workgroup_y, 1)
           * coalesce((grid_z + workgroup_z - 1) / workgroup_z, 1) AS workgroups
  FROM dispatch d JOIN agent a ON a.process_id = d.process_id AND a.agent_id = d.agent_id
  WHERE duration_ns >= 0
)
SELECT name, workgroups, cu_count, count(*) AS calls, sum(duration_ns) AS total_ns
FROM sized
WHERE workgroups < :per_cu * cu_count
GROUP BY name_id(name), workgroups, cu_count
ORDER BY total_ns DESC, name, workgroups
