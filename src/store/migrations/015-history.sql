-- The git commit of the scenario's folder, or else of the working folder, and whether tracked files
-- differed from it. Each is NULL where it is not known.
ALTER TABLE runs ADD COLUMN git_commit TEXT;
ALTER TABLE runs ADD COLUMN git_dirty INTEGER;

-- The same for all runs that one command recorded. Those of one identity are repeats of each other.
ALTER TABLE runs ADD COLUMN batch TEXT;

-- All of a run's tags. The triggers keep `runs.tag` as the first of them, whichever is edited.
CREATE TABLE tags (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  tag TEXT NOT NULL,
  PRIMARY KEY (run_id, tag)
) STRICT, WITHOUT ROWID;

INSERT INTO tags SELECT id, tag FROM runs WHERE tag IS NOT NULL;

CREATE TRIGGER list_first_tag AFTER INSERT ON runs WHEN new.tag IS NOT NULL BEGIN
  INSERT INTO tags VALUES (new.id, new.tag) ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER list_changed_tag AFTER UPDATE OF tag ON runs WHEN new.tag IS NOT old.tag BEGIN
  DELETE FROM tags WHERE run_id = old.id AND tag = old.tag;
  INSERT INTO tags SELECT new.id, new.tag WHERE new.tag IS NOT NULL ON CONFLICT DO NOTHING;
  UPDATE runs SET tag = (SELECT min(tag) FROM tags WHERE run_id = new.id) WHERE id = new.id AND tag IS NULL;
END;

CREATE TRIGGER set_first_tag AFTER INSERT ON tags BEGIN
  UPDATE runs SET tag = new.tag WHERE id = new.run_id AND tag IS NULL;
END;

CREATE TRIGGER replace_first_tag AFTER DELETE ON tags BEGIN
  UPDATE runs SET tag = (SELECT min(tag) FROM tags WHERE run_id = old.run_id)
  WHERE id = old.run_id AND tag = old.tag;
END;

-- The ops of a large run, of which `ops` has only a sample. The function timeline_ops(run_id) of
-- `rehearse query` gives them as rows.
CREATE TABLE timelines (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  device INTEGER NOT NULL,
  devices TEXT NOT NULL, -- ranges: those that did the same at the same times, with `device` itself
  op_count INTEGER NOT NULL,
  unpacked_size INTEGER NOT NULL,
  packed BLOB NOT NULL,
  PRIMARY KEY (run_id, device)
) STRICT;

-- Runs share scenarios and contents, which go with the last run that uses them.
CREATE INDEX runs_by_scenario_hash ON runs (scenario_hash);
CREATE INDEX buffers_by_digest ON buffers (digest);

CREATE TRIGGER delete_rest_of_run AFTER DELETE ON runs BEGIN
  DELETE FROM tags WHERE run_id = old.id;
  DELETE FROM timelines WHERE run_id = old.id;
  DELETE FROM scenarios WHERE hash = old.scenario_hash
    AND NOT EXISTS (SELECT 1 FROM runs WHERE scenario_hash = old.scenario_hash);
END;

CREATE TRIGGER delete_unused_contents AFTER DELETE ON buffers BEGIN
  DELETE FROM contents WHERE digest = old.digest
    AND NOT EXISTS (SELECT 1 FROM buffers WHERE digest = old.digest);
END;

-- This comes before the deletion, since SQLite does not fire a trigger from within itself.
CREATE TRIGGER delete_warnings_of_run BEFORE DELETE ON runs WHEN old.backend = 'check' BEGIN
  DELETE FROM runs WHERE id IN (SELECT value FROM searches, json_each(warnings) WHERE run_id = old.id);
END;

-- What earlier deletions left behind.
DELETE FROM scenarios WHERE NOT EXISTS (SELECT 1 FROM runs WHERE scenario_hash = hash);
DELETE FROM contents WHERE NOT EXISTS (SELECT 1 FROM buffers WHERE digest = contents.digest);
