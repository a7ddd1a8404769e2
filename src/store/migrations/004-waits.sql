-- A deadlock's wait graph, its causes first. A row is the hosts or streams that are stuck in one
-- way, or devices that will never come. Runs recorded before this table have no rows.
CREATE TABLE waits (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  sequence INTEGER NOT NULL,
  devices TEXT NOT NULL, -- ranges
  actor TEXT, -- 'host' or 'stream comm'; NULL for absent devices
  line INTEGER,
  doing TEXT,
  state TEXT NOT NULL, -- 'waits for device 3', 'was killed'
  is_cause INTEGER NOT NULL, -- it is absent, or on the cycle
  awaits TEXT NOT NULL, -- JSON: the `sequence` of each row that it waits for
  PRIMARY KEY (run_id, sequence)
) STRICT, WITHOUT ROWID;
