-- What `plan` says of a run, whose `parameters` have its layout.
CREATE TABLE layouts (
  run_id TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
  tokens_per_second REAL NOT NULL,
  mfu REAL NOT NULL, -- from 0 to 1
  peak_bytes INTEGER NOT NULL, -- on the fullest device
  gpu_bytes INTEGER NOT NULL -- that a device has
) STRICT, WITHOUT ROWID;

CREATE TRIGGER delete_layout_of_run AFTER DELETE ON runs BEGIN
  DELETE FROM layouts WHERE run_id = old.id;
END;
