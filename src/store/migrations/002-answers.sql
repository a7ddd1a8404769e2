-- Why a simulated run took its time. Other runs have no rows in these tables.

-- The mean over all devices. The three times add up to the run's.
CREATE TABLE time_splits (
  run_id TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
  compute_us REAL NOT NULL,
  communication_us REAL NOT NULL, -- that no kernel hid
  waiting_us REAL NOT NULL,
  devices_sample TEXT -- which rows `device_splits` keeps, if not all
) STRICT, WITHOUT ROWID;

CREATE TABLE device_splits (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  device INTEGER NOT NULL,
  compute_us REAL NOT NULL,
  communication_us REAL NOT NULL,
  waiting_us REAL NOT NULL,
  PRIMARY KEY (run_id, device)
) STRICT, WITHOUT ROWID;

-- The chain of work that ends last, earliest step first. Its times add up to the run's.
CREATE TABLE critical_path (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  sequence INTEGER NOT NULL,
  thunk INTEGER NOT NULL,
  iteration TEXT, -- of its latest call, as is the device
  device INTEGER NOT NULL,
  activity TEXT NOT NULL, -- 'compute', 'communication' or 'host'
  calls INTEGER NOT NULL,
  started_us REAL, -- NULL if the step stands for several calls
  time_us REAL NOT NULL,
  PRIMARY KEY (run_id, sequence)
) STRICT, WITHOUT ROWID;

-- One direction of a link, the busiest first.
CREATE TABLE links (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  sequence INTEGER NOT NULL,
  link TEXT NOT NULL,
  bytes REAL NOT NULL,
  utilisation_percent REAL NOT NULL, -- of the run, for which it would be needed at its full rate
  shared_us REAL NOT NULL, -- how long more was asked of it than it could carry
  PRIMARY KEY (run_id, sequence)
) STRICT, WITHOUT ROWID;

-- A thunk has several rows if its sizes or groups vary.
CREATE TABLE algorithms (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  sequence INTEGER NOT NULL,
  thunk INTEGER NOT NULL,
  algorithm TEXT NOT NULL,
  protocol TEXT,
  transfers INTEGER NOT NULL, -- a collective counts once, whatever its ranks
  PRIMARY KEY (run_id, sequence)
) STRICT, WITHOUT ROWID;

CREATE VIEW critical_thunks AS
SELECT summed.run_id, thunk, line, kind, name, clique, activity, summed.calls, summed.time_us,
       100 * summed.time_us / runs.time_us AS share_percent
FROM (SELECT run_id, thunk, activity, sum(calls) AS calls, sum(time_us) AS time_us
      FROM critical_path GROUP BY run_id, thunk, activity) AS summed
JOIN thunks USING (run_id, thunk) JOIN runs ON runs.id = summed.run_id;
