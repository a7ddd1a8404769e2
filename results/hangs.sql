-- The scenarios whose latest run hung or mismatched, with the devices to look at first.
SELECT scenario, backend, substr(id, 1, 8) AS run, kind, line, culprits
FROM latest_runs JOIN findings ON id = run_id
WHERE kind IN ('deadlock', 'mismatch')
ORDER BY scenario, backend;
