CREATE TABLE scenarios (
  hash TEXT PRIMARY KEY, -- XXH3-128 of the file
  text TEXT NOT NULL
) STRICT;

CREATE TABLE runs (
  id TEXT PRIMARY KEY, -- a UUID
  recorded_at TEXT NOT NULL, -- UTC
  tag TEXT,
  scenario TEXT NOT NULL, -- its name
  scenario_hash TEXT REFERENCES scenarios,
  path TEXT,
  parameters TEXT NOT NULL, -- JSON, with sorted keys
  backend TEXT NOT NULL,
  seed INTEGER NOT NULL,
  machine TEXT, -- JSON: the figures that were simulated
  devices INTEGER NOT NULL,
  outcome TEXT NOT NULL,
  message TEXT, -- the cause of an error or a limit
  passed INTEGER NOT NULL,
  clock TEXT NOT NULL,
  time_us REAL NOT NULL,
  setup_us REAL,
  op_count INTEGER NOT NULL,
  ops_sample TEXT, -- which rows `ops` keeps, if not all
  versions TEXT NOT NULL, -- JSON
  hardware TEXT NOT NULL -- JSON
) STRICT;

CREATE INDEX runs_by_scenario ON runs (scenario, parameters, backend, recorded_at);

CREATE TABLE thunks (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  thunk INTEGER NOT NULL, -- its number in the scenario
  program TEXT NOT NULL,
  line INTEGER NOT NULL,
  kind TEXT NOT NULL,
  name TEXT,
  clique TEXT,
  calls INTEGER NOT NULL, -- that finished, over all devices and iterations
  mean_bytes REAL,
  mean_us REAL,
  waiting_us REAL, -- the part of mean_us before all ranks had arrived
  min_us REAL,
  max_us REAL,
  PRIMARY KEY (run_id, thunk)
) STRICT, WITHOUT ROWID;

CREATE TABLE ops (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  sequence INTEGER NOT NULL,
  device INTEGER NOT NULL,
  stream TEXT, -- NULL for what a host does
  thunk INTEGER NOT NULL,
  line INTEGER NOT NULL,
  kind TEXT NOT NULL,
  name TEXT,
  iteration TEXT, -- the turns of its loops, outermost first: '3,0'
  clique TEXT,
  ranks INTEGER,
  bytes INTEGER NOT NULL,
  enqueued_us REAL NOT NULL,
  started_us REAL,
  arrived_us REAL,
  finished_us REAL,
  PRIMARY KEY (run_id, sequence)
) STRICT, WITHOUT ROWID;

CREATE TABLE contents (
  digest TEXT PRIMARY KEY, -- XXH3-128 of the type and bytes
  stride INTEGER NOT NULL, -- `elements` has those at 0, stride, 2 * stride...
  elements BLOB NOT NULL,
  stretch_length INTEGER,
  stretches BLOB -- if stride > 1, for each stretch: u64 digest, f64 sum, f64 sum of magnitudes
) STRICT;

CREATE TABLE buffers (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  name TEXT NOT NULL,
  device INTEGER NOT NULL,
  type TEXT NOT NULL,
  count INTEGER NOT NULL,
  digest TEXT NOT NULL REFERENCES contents,
  min REAL,
  max REAL,
  sum REAL,
  bound REAL NOT NULL, -- the relative error that rounding can explain
  preview TEXT NOT NULL,
  PRIMARY KEY (run_id, name, device)
) STRICT, WITHOUT ROWID;

CREATE TABLE findings (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  sequence INTEGER NOT NULL,
  kind TEXT NOT NULL,
  devices TEXT NOT NULL, -- ranges: '0-130,132-511'
  culprits TEXT NOT NULL,
  line INTEGER,
  message TEXT NOT NULL,
  PRIMARY KEY (run_id, sequence)
) STRICT;

CREATE TABLE expectations (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  sequence INTEGER NOT NULL,
  subject TEXT NOT NULL,
  verdict TEXT NOT NULL CHECK (verdict IN ('passed', 'failed', 'not checked')),
  detail TEXT NOT NULL,
  PRIMARY KEY (run_id, sequence)
) STRICT, WITHOUT ROWID;

CREATE VIEW latest_runs AS
SELECT * FROM runs
WHERE id = (SELECT id FROM runs AS same
            WHERE (same.scenario, same.parameters, same.backend) = (runs.scenario, runs.parameters, runs.backend)
            ORDER BY recorded_at DESC, rowid DESC LIMIT 1);

-- In GB/s as nccl-tests counts them, over the time from when all ranks had arrived or, on a
-- real backend, which cannot see that, from when each started.
CREATE VIEW bus_bandwidth AS
SELECT *, algbw * CASE
    WHEN kind = 'all_reduce' THEN 2.0 * (ranks - 1) / ranks
    WHEN kind IN ('all_gather', 'reduce_scatter', 'all_to_all') THEN 1.0 * (ranks - 1) / ranks
    ELSE 1 END AS busbw
FROM (SELECT run_id, scenario, backend, clock, line, kind, clique, ranks, bytes,
             avg(finished_us - coalesce(arrived_us, started_us)) AS time_us,
             bytes / avg(finished_us - coalesce(arrived_us, started_us)) / 1000 AS algbw
      FROM ops JOIN runs ON runs.id = run_id
      WHERE ranks IS NOT NULL AND stream IS NOT NULL AND finished_us IS NOT NULL
      GROUP BY run_id, thunk, ranks, bytes);

-- A straggler is the device that others wait for, so it is the one that waits least.
CREATE VIEW stragglers AS
SELECT run_id, scenario, backend, clock, device, count(*) AS calls,
       sum(arrived_us - started_us) AS waiting_us,
       max(sum(arrived_us - started_us)) OVER (PARTITION BY run_id) - sum(arrived_us - started_us) AS lateness_us
FROM ops JOIN runs ON runs.id = run_id
WHERE ranks > 1 AND stream IS NOT NULL AND arrived_us IS NOT NULL
GROUP BY run_id, device;

CREATE VIEW simulated_against_measured AS
SELECT s.scenario, s.parameters, s.id AS simulated_run, m.id AS measured_run,
       s.time_us AS simulated_us, m.time_us AS measured_us,
       100 * (s.time_us / m.time_us - 1) AS error_percent
FROM latest_runs AS s JOIN latest_runs AS m USING (scenario, parameters)
WHERE s.clock = 'simulated' AND m.clock = 'gpu' AND s.outcome = 'completed' AND m.outcome = 'completed';
