-- The device that the others waited for longest, in each of the latest runs that has one.
SELECT scenario, substr(run_id, 1, 8) AS run, clock, device, round(max(lateness_us), 3) AS lateness_us
FROM stragglers
WHERE clock <> 'host' AND lateness_us > 0 AND run_id IN (SELECT id FROM latest_runs)
GROUP BY run_id
ORDER BY max(lateness_us) DESC;
