-- The busiest link of each of the latest simulated runs, and how long transfers competed for it.
SELECT scenario, parameters, link, round(utilisation_percent, 1) AS percent_used,
       round(shared_us, 3) AS shared_us
FROM latest_runs JOIN links ON run_id = id
WHERE sequence = 0
ORDER BY utilisation_percent DESC;
