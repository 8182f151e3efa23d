-- Which allocations were never freed?
--
-- An allocation is freed if the next record at its address is a free. The runtime keeps some
-- memory until the process ends, so look for counts that grow with the length of the run.
-- Scratch memory has no address and is left out.
--
-- @param over=0B  Leave out smaller allocations.
--
-- @column rank            The rank.
-- @column agent_id        Whose memory it is.
-- @column bytes           The size of each.
-- @column allocations     How many of that size are left.
-- @column total_bytes     Their sum.
-- @column first_start_ns  When the first was made.
-- @column process_id      The process.
WITH lives AS (
  SELECT process_id, rank, agent_id, name, bytes, start_ns,
         -- An address is free from the start of its free to the end of its next allocation.
         lead(name) OVER (PARTITION BY process_id, address ORDER BY iif(name = 'alloc', end_ns, start_ns)) AS next
  FROM allocation
  WHERE address <> 0 AND level IS NOT 'scratch'
)
SELECT rank, agent_id, bytes, count(*) AS allocations, sum(bytes) AS total_bytes,
       min(start_ns) AS first_start_ns, process_id
FROM lives
WHERE name = 'alloc' AND coalesce(next, 'alloc') = 'alloc' AND coalesce(bytes, :over) >= :over
GROUP BY process_id, agent_id, bytes
ORDER BY total_bytes DESC, process_id, agent_id, bytes
