-- The algorithm and protocol chosen for each thunk in the latest simulated runs.
SELECT scenario, parameters, line, kind, clique, mean_bytes, algorithm, protocol, transfers
FROM latest_runs JOIN algorithms ON run_id = id JOIN thunks USING (run_id, thunk)
ORDER BY scenario, line, mean_bytes, transfers DESC;
