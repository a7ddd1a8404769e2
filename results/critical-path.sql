-- Why the latest simulated run took its time: its critical path by thunk, the largest part first.
SELECT line, kind, name, clique, activity, calls, round(time_us, 3) AS time_us,
       round(share_percent, 1) AS percent
FROM critical_thunks
WHERE run_id = (SELECT id FROM runs JOIN time_splits ON run_id = id
                ORDER BY recorded_at DESC, runs.rowid DESC LIMIT 1)
ORDER BY critical_thunks.time_us DESC;
