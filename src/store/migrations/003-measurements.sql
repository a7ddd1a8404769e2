-- A run that is one row of an nccl-tests table, from `bench` or `import`. Its `time_us` is that of
-- one call, out of place.
CREATE TABLE measurements (
  run_id TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
  subject TEXT NOT NULL, -- JSON: the parameters that a run must share to be compared with this one
  bytes INTEGER NOT NULL,
  algbw REAL, -- in GB/s
  busbw REAL,
  in_place_us REAL,
  wrong INTEGER, -- elements, in and out of place; NULL if they were not counted
  iterations INTEGER,
  algorithm TEXT, -- that the simulator used
  protocol TEXT,
  fingerprint TEXT -- of an imported row
) STRICT, WITHOUT ROWID;

CREATE INDEX measurements_by_subject ON measurements (subject);
CREATE INDEX measurements_by_fingerprint ON measurements (fingerprint);

-- Measurements with no exact partner take those of their subject whose nodes are not known to differ.
DROP VIEW simulated_against_measured;
CREATE VIEW simulated_against_measured AS
WITH completed AS MATERIALIZED (
  SELECT id, scenario, parameters, clock, time_us, coalesce(subject, parameters) AS subject,
         json_extract(parameters, '$.gpus_per_node') AS gpus_per_node
  FROM latest_runs LEFT JOIN measurements ON run_id = id
  WHERE outcome = 'completed' AND clock IN ('simulated', 'gpu'))
SELECT scenario, parameters, simulated_run, measured_run, simulated_us, measured_us,
       100 * (simulated_us / measured_us - 1) AS error_percent
FROM (SELECT s.scenario, m.parameters, s.id AS simulated_run, m.id AS measured_run,
             s.time_us AS simulated_us, m.time_us AS measured_us,
             rank() OVER (PARTITION BY m.id ORDER BY s.parameters = m.parameters DESC) AS closeness
      FROM completed AS s JOIN completed AS m USING (scenario, subject)
      WHERE s.clock = 'simulated' AND m.clock = 'gpu' AND coalesce(s.gpus_per_node = m.gpus_per_node, TRUE))
WHERE closeness = 1;
