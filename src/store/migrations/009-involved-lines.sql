-- The buffer that an expectation is about, or NULL.
ALTER TABLE expectations ADD COLUMN buffer TEXT;

-- The lines of its scenario that a run's message and findings name, such as both sides of a race.
CREATE TABLE involved_lines (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  line INTEGER NOT NULL,
  PRIMARY KEY (run_id, line)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER delete_involved_lines_of_run AFTER DELETE ON runs BEGIN
  DELETE FROM involved_lines WHERE run_id = old.id;
END;

-- Earlier runs have both only in their words: 'buffer x[0:4]' and 'line 12'.
UPDATE expectations SET buffer = trim(substr(subject, 8, instr(subject || '[', '[') - 8))
WHERE subject GLOB 'buffer *';

WITH RECURSIVE named (run_id, line, rest) AS (
  SELECT id, 0, substr(message, 1, 4000) FROM runs
  UNION ALL SELECT run_id, 0, substr(message, 1, 4000) FROM findings WHERE run_id IN (SELECT id FROM runs)
  UNION ALL SELECT run_id, CAST(substr(rest, instr(rest, 'line ') + 5) AS INTEGER),
                   substr(rest, instr(rest, 'line ') + 5)
            FROM named WHERE instr(rest, 'line '))
INSERT INTO involved_lines SELECT DISTINCT run_id, line FROM named WHERE line BETWEEN 1 AND 2147483647;
