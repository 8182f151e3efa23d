-- How long does each step take, and how much GPU work does it launch?
--
-- One row for each ROCTx range that matches. A kernel belongs to a step if any thread of the
-- process launched it during the step, even if it ran later. A kernel with no recorded launch call
-- goes by its own start.
--
-- @param marker=(?i)^(train(ing)?.?|profiler)?(step|iter)  The ranges that are steps, as a regex.
--
-- @column rank         The rank.
-- @column step         Counted from 0 in each process.
-- @column name         The range's message.
-- @column duration_ns  Its length on the host.
-- @column kernels      The dispatches that it launched.
-- @column kernel_ns    The sum of their durations.
-- @column start_ns     When it opened.
-- @column process_id   The process.
-- @optional call
WITH steps AS MATERIALIZED (
  SELECT process_id, rank, name, start_ns, end_ns, duration_ns,
         row_number() OVER (PARTITION BY process_id ORDER BY start_ns, end_ns DESC) - 1 AS step
  FROM marker
  WHERE kind = 'range' AND duration_ns >= 0 AND name REGEXP :marker
), moments AS (
  SELECT d.process_id, NULL AS step, 0 AS sign, 1 AS kernels, d.duration_ns AS kernel_ns,
         coalesce((SELECT c.start_ns FROM call c
                   WHERE c.process_id = d.process_id AND c.correlation_id = nullif(d.correlation_id, 0)),
                  d.start_ns) AS at_ns
  FROM dispatch d WHERE d.duration_ns >= 0
  UNION ALL SELECT process_id, step, -1, 0, 0, start_ns FROM steps
  UNION ALL SELECT process_id, step, 1, 0, 0, end_ns FROM steps
), running AS (
  -- A step's share is the running total at its end less that at its start.
  SELECT process_id, step, sign, sum(kernels) OVER so_far AS kernels, sum(kernel_ns) OVER so_far AS kernel_ns
  FROM moments
  WINDOW so_far AS (PARTITION BY process_id ORDER BY at_ns, moments.kernels ROWS UNBOUNDED PRECEDING)
), launched AS (
  SELECT process_id, step, sum(sign * kernels) AS kernels, sum(sign * kernel_ns) AS kernel_ns
  FROM running WHERE sign <> 0
  GROUP BY process_id, step
)
SELECT rank, s.step, name, duration_ns, kernels, kernel_ns, start_ns, s.process_id
FROM steps s JOIN launched l ON l.process_id = s.process_id AND l.step = s.step
ORDER BY s.process_id, s.step
