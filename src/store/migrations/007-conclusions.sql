-- The verdict on a run as a whole. `passed` is true only where this is 'passed'.
ALTER TABLE runs ADD COLUMN conclusion TEXT NOT NULL DEFAULT 'passed'
  CHECK (conclusion IN ('passed', 'failed', 'inconclusive'));
UPDATE runs SET conclusion = iif(
  outcome = 'limit' OR id IN (SELECT run_id FROM searches WHERE verdict = 'inconclusive'),
  'inconclusive', 'failed')
WHERE NOT passed;

-- An expectation that should have been judged, and could not be, is 'inconclusive'. SQLite cannot
-- widen a CHECK in place.
CREATE TABLE wider_expectations (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  sequence INTEGER NOT NULL,
  subject TEXT NOT NULL,
  verdict TEXT NOT NULL CHECK (verdict IN ('passed', 'failed', 'not checked', 'inconclusive')),
  detail TEXT NOT NULL,
  PRIMARY KEY (run_id, sequence)
) STRICT, WITHOUT ROWID;
INSERT INTO wider_expectations SELECT * FROM expectations WHERE run_id IN (SELECT id FROM runs);
DROP TABLE expectations;
-- The newer way of renaming fails on a user's own view of the table, which is missing just now.
PRAGMA legacy_alter_table = ON;
ALTER TABLE wider_expectations RENAME TO expectations;
PRAGMA legacy_alter_table = OFF;

-- A sample of the ops may lack the very device that the others waited for.
DROP VIEW stragglers;
CREATE VIEW stragglers AS
SELECT run_id, scenario, backend, clock, device, calls, waiting_us,
       max(waiting_us) OVER (PARTITION BY run_id) - waiting_us AS lateness_us
FROM (SELECT run_id, device, count(*) AS calls, sum(arrived_us - started_us) AS waiting_us FROM ops
      WHERE ranks > 1 AND stream IS NOT NULL AND arrived_us IS NOT NULL
        AND run_id NOT IN (SELECT run_id FROM arrivals)
      GROUP BY run_id, device HAVING count(finished_us) > 0
      UNION ALL SELECT run_id, device, calls, waiting_us FROM arrivals)
JOIN runs ON runs.id = run_id;
