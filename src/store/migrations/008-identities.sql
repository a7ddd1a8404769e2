-- The scenario's file, from the deepest folder that holds both the database and the command's own
-- folder. Unlike `path`, it does not depend on how the file was named. NULL for other runs.
ALTER TABLE runs ADD COLUMN scenario_file TEXT;

-- JSON, with sorted keys: the options that shaped the run and have no column of their own.
ALTER TABLE runs ADD COLUMN options TEXT NOT NULL DEFAULT '{}';

-- A run stands in for the earlier ones of its identity. An edit to a file leaves the identity as it
-- was, and so does a limit, which only decides whether the run gets to its end.
CREATE VIEW identified_runs AS
SELECT id, rowid AS serial, recorded_at, tag, backend,
       json_array(scenario, parameters, backend, coalesce(scenario_file, path), seed,
                  json_extract(machine, '$.name'), json_extract(hardware, '$.gpu'),
                  json_extract(versions, '$.nccl'), json_extract(versions, '$.settings'),
                  json_remove(options, '$.timeout', '$.max_steps', '$.max_memory', '$.budget')) AS identity
FROM runs;

DROP VIEW latest_runs;
CREATE VIEW latest_runs AS
SELECT * FROM runs
WHERE id IN (SELECT first_value(id) OVER (PARTITION BY identity ORDER BY recorded_at DESC, serial DESC)
             FROM identified_runs);

-- Foreign keys are off unless a connection asks for them, and triggers never are.
CREATE TRIGGER delete_rows_of_run AFTER DELETE ON runs BEGIN
  DELETE FROM thunks WHERE run_id = old.id;
  DELETE FROM ops WHERE run_id = old.id;
  DELETE FROM buffers WHERE run_id = old.id;
  DELETE FROM findings WHERE run_id = old.id;
  DELETE FROM waits WHERE run_id = old.id;
  DELETE FROM expectations WHERE run_id = old.id;
  DELETE FROM measurements WHERE run_id = old.id;
  DELETE FROM searches WHERE run_id = old.id;
  DELETE FROM time_splits WHERE run_id = old.id;
  DELETE FROM device_splits WHERE run_id = old.id;
  DELETE FROM critical_path WHERE run_id = old.id;
  DELETE FROM links WHERE run_id = old.id;
  DELETE FROM algorithms WHERE run_id = old.id;
  DELETE FROM notes WHERE run_id = old.id;
  DELETE FROM steps WHERE run_id = old.id;
  DELETE FROM transfers WHERE run_id = old.id;
  DELETE FROM arrivals WHERE run_id = old.id;
END;

-- What earlier deletions left behind.
DELETE FROM thunks WHERE run_id NOT IN (SELECT id FROM runs);
DELETE FROM ops WHERE run_id NOT IN (SELECT id FROM runs);
DELETE FROM buffers WHERE run_id NOT IN (SELECT id FROM runs);
DELETE FROM findings WHERE run_id NOT IN (SELECT id FROM runs);
DELETE FROM waits WHERE run_id NOT IN (SELECT id FROM runs);
DELETE FROM expectations WHERE run_id NOT IN (SELECT id FROM runs);
DELETE FROM measurements WHERE run_id NOT IN (SELECT id FROM runs);
DELETE FROM searches WHERE run_id NOT IN (SELECT id FROM runs);
DELETE FROM time_splits WHERE run_id NOT IN (SELECT id FROM runs);
DELETE FROM device_splits WHERE run_id NOT IN (SELECT id FROM runs);
DELETE FROM critical_path WHERE run_id NOT IN (SELECT id FROM runs);
DELETE FROM links WHERE run_id NOT IN (SELECT id FROM runs);
DELETE FROM algorithms WHERE run_id NOT IN (SELECT id FROM runs);
DELETE FROM notes WHERE run_id NOT IN (SELECT id FROM runs);
DELETE FROM steps WHERE run_id NOT IN (SELECT id FROM runs);
DELETE FROM transfers WHERE run_id NOT IN (SELECT id FROM runs);
DELETE FROM arrivals WHERE run_id NOT IN (SELECT id FROM runs);
