-- Where the latest run spent its time: the ten thunks that took longest, summed per device.
SELECT scenario, clock, line, kind, name, clique,
       round(calls * mean_us / devices, 3) AS us_per_device,
       round(100 * waiting_us / mean_us, 1) AS percent_waiting
FROM thunks JOIN runs ON runs.id = run_id
WHERE calls > 0 AND run_id = (SELECT id FROM runs ORDER BY recorded_at DESC, rowid DESC LIMIT 1)
ORDER BY calls * mean_us DESC
LIMIT 10;
