-- When was the GPU idle for longest, and between which operations?
--
-- @param over=100us  Leave out shorter gaps.
--
-- @column rank         The rank.
-- @column agent_id     The GPU.
-- @column duration_ns  The gap's length.
-- @column cause        Its largest part: host, launch, queued, or unknown without an API trace.
-- @column before       The kernel or copy before it.
-- @column after        The one that ends it.
-- @column start_ns     When it began.
-- @column process_id   The process.
SELECT rank, agent_id, duration_ns, name AS cause, before, after, start_ns, process_id
FROM gap
WHERE duration_ns >= :over
ORDER BY duration_ns DESC, process_id, start_ns
