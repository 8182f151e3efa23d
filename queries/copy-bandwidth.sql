-- How fast are the copies, by direction and size?
--
-- rocprofv3's CSV records no sizes; use its rocpd or JSON output.
--
-- @param over=1B  Leave out smaller copies.
--
-- @column direction    As in the copy table.
-- @column up_to_bytes  The size class: a power of 16. Each holds the sizes above the class before it.
-- @column copies       How many there were, over all ranks.
-- @column total_bytes  Their size.
-- @column total_ns     Their time.
-- @column gb_per_s     total_bytes / total_ns, in decimal gigabytes a second.
WITH sized AS (
  SELECT direction, bytes, duration_ns, 1 << (4 * length(ltrim(printf('%x', bytes - 1), '0'))) AS up_to_bytes
  FROM copy
  WHERE bytes >= max(:over, 1) AND duration_ns >= 0
)
SELECT direction, up_to_bytes, count(*) AS copies, sum(bytes) AS total_bytes, sum(duration_ns) AS total_ns,
       total(bytes) / sum(duration_ns) AS gb_per_s
FROM sized
GROUP BY direction, up_to_bytes
ORDER BY direction, up_to_bytes
