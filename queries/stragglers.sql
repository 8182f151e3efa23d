-- Which rank do the others wait for in collectives?
--
-- A collective ends at about the same moment on all its GPUs, so the one with the shortest kernel
-- came last, and the others waited for the difference. No clocks are compared. The nth dispatch of
-- a kernel on one GPU is matched with the nth on the others, which takes all of them to be in one
-- communicator; with several, choose one's ranks with --rank. A kernel whose count differs between
-- the GPUs cannot be matched.
--
-- @param communication=^(nccl|rccl|msccl)|intra_node_comm  The communication kernels, as a regex.
--
-- @column rank            The rank.
-- @column agent_id        Its GPU.
-- @column collectives     How many were matched.
-- @column times_last      How often it came last.
-- @column caused_wait_ns  How long the others waited for it then, summed over them.
-- @column own_wait_ns     How long it waited for others.
-- @column unmatched       Its communication kernels that were not matched.
-- @column process_id      The process.
-- @optional process.pass
WITH numbered AS (
  SELECT *, row_number() OVER (gpu ORDER BY start_ns) AS turn, count(*) OVER gpu AS calls
  FROM (SELECT d.process_id, d.rank, pass, agent_id, name_id(name) AS kernel, d.start_ns, d.duration_ns
        FROM dispatch d JOIN process p ON p.process_id = d.process_id
        WHERE d.duration_ns >= 0 AND name REGEXP :communication)
  WINDOW gpu AS (PARTITION BY process_id, agent_id, kernel)
), matched AS (
  SELECT process_id, rank, agent_id, duration_ns - min(duration_ns) OVER collective AS wait_ns,
         sum(duration_ns) OVER collective - count(*) OVER collective * min(duration_ns) OVER collective AS all_wait_ns,
         count(*) OVER collective > 1 AND min(calls) OVER everywhere = max(calls) OVER everywhere AS is_matched
  FROM numbered
  WINDOW collective AS (PARTITION BY pass, kernel, turn), everywhere AS (PARTITION BY pass, kernel)
)
SELECT rank, agent_id, sum(is_matched) AS collectives,
       sum(is_matched AND wait_ns = 0 AND all_wait_ns > 0) AS times_last,
       sum(iif(is_matched AND wait_ns = 0, all_wait_ns, 0)) AS caused_wait_ns,
       sum(iif(is_matched, wait_ns, 0)) AS own_wait_ns, sum(NOT is_matched) AS unmatched, process_id
FROM matched
GROUP BY process_id, agent_id
ORDER BY caused_wait_ns DESC, process_id, agent_id
