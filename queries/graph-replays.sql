-- How long does each graph replay take, and how much of it is idle?
--
-- One row for each launch of a HIP graph. Without an API trace, any kernels that share a
-- correlation id count as one.
--
-- @param min_kernels=2  Leave out smaller graphs.
--
-- @column rank            The rank.
-- @column correlation_id  The launch.
-- @column kernels         Its dispatches.
-- @column span_ns         From the start of its first kernel or copy to the end of its last.
-- @column idle_ns         The part of the span in which none of them ran.
-- @column longest_gap_ns  The longest such pause.
-- @column call_ns         The host's time in the launch call.
-- @column process_id      The process.
-- @optional call copy
WITH work AS (
  SELECT process_id, rank, correlation_id, start_ns, end_ns, 1 AS is_kernel FROM dispatch WHERE duration_ns >= 0
  UNION ALL
  SELECT process_id, rank, correlation_id, start_ns, end_ns, 0 FROM copy WHERE duration_ns >= 0
), nodes AS (
  SELECT *,
         max(start_ns - coalesce(max(end_ns) OVER earlier, start_ns), 0) AS gap_ns
  FROM work
  WHERE correlation_id > 0
  WINDOW earlier AS (PARTITION BY process_id, correlation_id ORDER BY start_ns
                     ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
), replays AS (
  SELECT process_id, rank, correlation_id, sum(is_kernel) AS kernels, min(start_ns) AS start_ns,
         max(end_ns) - min(start_ns) AS span_ns, sum(gap_ns) AS idle_ns, max(gap_ns) AS longest_gap_ns
  FROM nodes
  GROUP BY process_id, correlation_id
  HAVING kernels >= :min_kernels
)
SELECT r.rank, r.correlation_id, kernels, span_ns, idle_ns, longest_gap_ns, launch.duration_ns AS call_ns,
       r.process_id
FROM replays r
LEFT JOIN call carrier ON carrier.process_id = r.process_id AND carrier.correlation_id = r.correlation_id
LEFT JOIN call launch ON launch.process_id = r.process_id AND launch.correlation_id = carrier.outer_correlation_id
WHERE launch.name IS NULL OR launch.name LIKE '%GraphLaunch%' OR launch.domain <> 'hip'
ORDER BY r.process_id, r.start_ns
