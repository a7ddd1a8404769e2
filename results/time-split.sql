-- How a device's time divides in the latest simulated runs. After a sweep, this is how it scales.
SELECT scenario, parameters, devices, round(time_us, 3) AS time_us,
       round(100 * compute_us / time_us, 1) AS percent_compute,
       round(100 * communication_us / time_us, 1) AS percent_communication,
       round(100 * waiting_us / time_us, 1) AS percent_waiting
FROM latest_runs JOIN time_splits ON run_id = id
ORDER BY scenario, devices, parameters;
