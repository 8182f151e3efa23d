-- Which short kernels follow each other, and are worth fusing?
--
-- One row for each pair of short kernels that run one after the other on a queue. A fused kernel
-- would save at most the time between them, and a launch.
--
-- @param under=10us  A kernel is short if it takes less than this.
-- @param within=100us  Leave out pairs that are further apart: the host did something between them.
-- @param min_pairs=2  Leave out rarer pairs.
--
-- @column first       The earlier kernel.
-- @column second      The later kernel.
-- @column pairs       How often they follow each other, over all ranks.
-- @column kernel_ns   The time in both.
-- @column between_ns  The time between them.
-- @optional dispatch.queue_id
WITH neighbours AS (
  SELECT kernel, duration_ns, lag(kernel) OVER queue AS earlier, lag(duration_ns) OVER queue AS earlier_ns,
         max(start_ns - lag(end_ns) OVER queue, 0) AS between_ns
  FROM (SELECT name_id(name) AS kernel, process_id, agent_id, queue_id, start_ns, end_ns, duration_ns
        FROM dispatch WHERE duration_ns >= 0)
  WINDOW queue AS (PARTITION BY process_id, agent_id, queue_id ORDER BY start_ns, end_ns)
)
SELECT name_of(earlier) AS first, name_of(kernel) AS second, count(*) AS pairs,
       sum(earlier_ns + duration_ns) AS kernel_ns, sum(between_ns) AS between_ns
FROM neighbours
WHERE duration_ns < :under AND earlier_ns < :under AND between_ns <= :within
GROUP BY earlier, kernel
HAVING pairs >= :min_pairs
ORDER BY 5 DESC, first, second
