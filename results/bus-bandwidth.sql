-- Bus bandwidth in GB/s by collective and size, in the latest runs. The host's clock is left out,
-- since it says nothing about GPUs.
SELECT scenario, clock, kind, ranks, bytes, round(time_us, 3) AS time_us, round(busbw, 1) AS busbw
FROM bus_bandwidth
WHERE clock <> 'host' AND run_id IN (SELECT id FROM latest_runs)
ORDER BY scenario, kind, ranks, bytes;
