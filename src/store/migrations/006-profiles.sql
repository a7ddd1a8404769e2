-- The place in the user's own program that a thunk stands for: 'train.py:27'.
ALTER TABLE thunks ADD COLUMN source TEXT;
ALTER TABLE findings ADD COLUMN source TEXT;

-- What was assumed or left out when a run was imported from profiler traces.
CREATE TABLE notes (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  sequence INTEGER NOT NULL,
  note TEXT NOT NULL,
  PRIMARY KEY (run_id, sequence)
) STRICT, WITHOUT ROWID;

-- The profiler's steps.
CREATE TABLE steps (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  step INTEGER NOT NULL,
  time_us REAL NOT NULL, -- from the end of the previous step's last kernel to the end of its own
  PRIMARY KEY (run_id, step)
) STRICT, WITHOUT ROWID;

-- Such a run's transfers of each shape whose time is known apart from their waiting.
CREATE TABLE transfers (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  sequence INTEGER NOT NULL,
  kind TEXT NOT NULL, -- a 'send' stands for its receive too
  type TEXT NOT NULL,
  bytes INTEGER NOT NULL,
  ranks INTEGER NOT NULL,
  ranks_per_node INTEGER NOT NULL, -- of those, the most on one node
  gpus_per_node INTEGER NOT NULL, -- that the whole job used
  calls INTEGER NOT NULL,
  time_us REAL NOT NULL, -- their median
  PRIMARY KEY (run_id, sequence)
) STRICT, WITHOUT ROWID;

-- Who came late to the collectives whose members were all traced. A run whose ops are a sample has
-- rows too, with only `calls` and `waiting_us`.
CREATE TABLE arrivals (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  device INTEGER NOT NULL,
  calls INTEGER NOT NULL,
  came_last INTEGER, -- to so many of them
  delay_us REAL, -- how long the other ranks waited in those, on average over the ranks
  waiting_us REAL NOT NULL, -- how long it waited itself
  PRIMARY KEY (run_id, device)
) STRICT, WITHOUT ROWID;
