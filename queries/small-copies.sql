-- Which copies are too small to be worth a transfer of their own?
--
-- rocprofv3's CSV records no sizes; use its rocpd or JSON output. HIP runs some small copies as
-- __amd_rocclr_copyBuffer kernels, which short-kernels shows.
--
-- @param under=64KiB  A copy is small if it has fewer bytes than this.
--
-- @column direction  As in the copy table.
-- @column bytes      The size of each.
-- @column copies     How many there were, over all ranks.
-- @column total_ns   Their time.
-- @column p50_ns     The median.
SELECT direction, bytes, count(*) AS copies, sum(duration_ns) AS total_ns, median(duration_ns) AS p50_ns
FROM copy
WHERE bytes < :under AND duration_ns >= 0
GROUP BY direction, bytes
ORDER BY total_ns DESC, direction, bytes
