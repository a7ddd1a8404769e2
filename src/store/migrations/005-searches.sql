-- What `check` made of a run. Its `passed` in `runs` is the whole check's. Runs recorded before
-- this table have no row.
CREATE TABLE searches (
  run_id TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
  -- 'clean', 'fails' or 'inconclusive'; or 'warning' for a hang under a harsher assumption
  verdict TEXT NOT NULL,
  schedules INTEGER NOT NULL, -- that were run under the scenario's own assumptions
  caveat TEXT, -- why it is inconclusive, or what was not checked
  warnings TEXT NOT NULL -- JSON: the ids of its warnings' runs
) STRICT, WITHOUT ROWID;

-- Of a culprit outside a run's sample only the unfinished ops are kept, which would make it seem
-- never to have waited. So a device needs a finished call.
DROP VIEW stragglers;
CREATE VIEW stragglers AS
SELECT run_id, scenario, backend, clock, device, count(*) AS calls,
       sum(arrived_us - started_us) AS waiting_us,
       max(sum(arrived_us - started_us)) OVER (PARTITION BY run_id) - sum(arrived_us - started_us) AS lateness_us
FROM ops JOIN runs ON runs.id = run_id
WHERE ranks > 1 AND stream IS NOT NULL AND arrived_us IS NOT NULL
GROUP BY run_id, device HAVING count(finished_us) > 0;
