-- A dump of a database at version 5: one `check` with a warning, so that `searches` and `waits` have
-- rows. Every later release must open it. The kernel's release in `hardware` is shortened.
PRAGMA page_size = 16384;
PRAGMA application_id = 1380471379;
PRAGMA user_version = 5;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE algorithms (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  sequence INTEGER NOT NULL,
  thunk INTEGER NOT NULL,
  algorithm TEXT NOT NULL,
  protocol TEXT,
  transfers INTEGER NOT NULL, -- a collective counts once, whatever its ranks
  PRIMARY KEY (run_id, sequence)
) STRICT, WITHOUT ROWID;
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
CREATE TABLE contents (
  digest TEXT PRIMARY KEY, -- XXH3-128 of the type and bytes
  stride INTEGER NOT NULL, -- `elements` has those at 0, stride, 2 * stride...
  elements BLOB NOT NULL,
  stretch_length INTEGER,
  stretches BLOB -- if stride > 1, for each stretch: u64 digest, f64 sum, f64 sum of magnitudes
) STRICT;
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
CREATE TABLE device_splits (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  device INTEGER NOT NULL,
  compute_us REAL NOT NULL,
  communication_us REAL NOT NULL,
  waiting_us REAL NOT NULL,
  PRIMARY KEY (run_id, device)
) STRICT, WITHOUT ROWID;
CREATE TABLE expectations (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  sequence INTEGER NOT NULL,
  subject TEXT NOT NULL,
  verdict TEXT NOT NULL CHECK (verdict IN ('passed', 'failed', 'not checked')),
  detail TEXT NOT NULL,
  PRIMARY KEY (run_id, sequence)
) STRICT, WITHOUT ROWID;
INSERT INTO "expectations" VALUES('18cf3658-9d20-4341-84f2-32b43a12d740',0,'outcome','failed','deadlock, expected completed');
INSERT INTO "expectations" VALUES('4cdd3858-1f17-45fa-acb7-fe12d304d1ac',0,'outcome','passed','completed');
INSERT INTO "expectations" VALUES('4cdd3858-1f17-45fa-acb7-fe12d304d1ac',1,'findings','passed','none');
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
INSERT INTO "findings" VALUES('18cf3658-9d20-4341-84f2-32b43a12d740',0,'deadlock','0-1','0-1',6,'wait cycle: device 0 stream a -> device 1 stream b -> device 0 stream a
  device 0, stream a: all_reduce on world (line 6) waits for device 1
  device 1, stream b: all_reduce on other (line 7) waits for device 0
  device 0, stream b: all_reduce on other (line 7) is queued behind stream a
  devices 0-1, host: the end of the program waits for stream a
  device 1, stream a: all_reduce on world (line 8) is queued behind stream b
  hint: kernels that cannot overlap run in the order issued, so all devices must issue their calls in one order, across cliques and streams
  verdict: hangs if these two kernels cannot overlap (assume: kernel_overlap)');
CREATE TABLE links (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  sequence INTEGER NOT NULL,
  link TEXT NOT NULL,
  bytes REAL NOT NULL,
  utilisation_percent REAL NOT NULL, -- of the run, for which it would be needed at its full rate
  shared_us REAL NOT NULL, -- how long more was asked of it than it could carry
  PRIMARY KEY (run_id, sequence)
) STRICT, WITHOUT ROWID;
CREATE TABLE measurements (
  run_id TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
  subject TEXT NOT NULL, -- JSON: the parameters that a run must share to be compared with this one
  bytes INTEGER NOT NULL,
  algbw REAL, -- in GB/s
  busbw REAL,
  in_place_us REAL,
  wrong INTEGER, -- elements, in and out of place; NULL if they were not counted
  iterations INTEGER,
  algorithm TEXT, -- that the simulator used
  protocol TEXT,
  fingerprint TEXT -- of an imported row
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
INSERT INTO "ops" VALUES('18cf3658-9d20-4341-84f2-32b43a12d740',0,0,'a',0,6,'all_reduce',NULL,NULL,'world',2,4,3.086,3.126,NULL,NULL);
INSERT INTO "ops" VALUES('18cf3658-9d20-4341-84f2-32b43a12d740',1,0,'b',1,7,'all_reduce',NULL,NULL,'other',2,4,3.256,NULL,NULL,NULL);
INSERT INTO "ops" VALUES('18cf3658-9d20-4341-84f2-32b43a12d740',2,1,'a',2,8,'all_reduce',NULL,NULL,'world',2,4,3.717,NULL,NULL,NULL);
INSERT INTO "ops" VALUES('18cf3658-9d20-4341-84f2-32b43a12d740',3,1,'b',1,7,'all_reduce',NULL,NULL,'other',2,4,3.537,3.577,NULL,NULL);
INSERT INTO "ops" VALUES('4cdd3858-1f17-45fa-acb7-fe12d304d1ac',0,0,'b',1,7,'all_reduce',NULL,NULL,'other',2,4,31.368,31.419,32.07,34.064);
INSERT INTO "ops" VALUES('4cdd3858-1f17-45fa-acb7-fe12d304d1ac',1,1,'b',1,7,'all_reduce',NULL,NULL,'other',2,4,31.94,31.969,32.07,34.494);
INSERT INTO "ops" VALUES('4cdd3858-1f17-45fa-acb7-fe12d304d1ac',2,0,'a',0,6,'all_reduce',NULL,NULL,'world',2,4,29.655,29.926,32.36,34.915);
INSERT INTO "ops" VALUES('4cdd3858-1f17-45fa-acb7-fe12d304d1ac',3,1,'a',2,8,'all_reduce',NULL,NULL,'world',2,4,32.29,32.32,32.36,35.105);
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
INSERT INTO "runs" VALUES('18cf3658-9d20-4341-84f2-32b43a12d740','2026-12-29T11:05:21.213Z',NULL,'overlap','dd5da6d26a91be73272e59229a76959d','overlap.yaml','{}','check',0,NULL,2,'deadlock',NULL,1,'host',0.0,3.126,4,NULL,'{"rehearse": "0.1.0", "sqlite": "3.40.1"}','{"architecture": "x86_64", "cores": 2, "kernel": "7.3", "system": "Linux"}');
INSERT INTO "runs" VALUES('4cdd3858-1f17-45fa-acb7-fe12d304d1ac','2026-12-29T11:05:21.237Z',NULL,'overlap','dd5da6d26a91be73272e59229a76959d','overlap.yaml','{}','check',0,NULL,2,'completed',NULL,1,'host',5.179,29.926,4,NULL,'{"rehearse": "0.1.0", "sqlite": "3.40.1"}','{"architecture": "x86_64", "cores": 2, "kernel": "7.3", "system": "Linux"}');
CREATE TABLE scenarios (
  hash TEXT PRIMARY KEY, -- XXH3-128 of the file
  text TEXT NOT NULL
) STRICT;
INSERT INTO "scenarios" VALUES('dd5da6d26a91be73272e59229a76959d','scenario: 1
devices: 2
cliques: {other: {groups: [[0, 1]], id: 1}}
buffers: {x: {count: 1, init: 1}, y: {count: 1, init: 1}}
thunks:
  - all_reduce: {in: x, stream: a, when: device == 0}
  - all_reduce: {in: y, stream: b, clique: other}
  - all_reduce: {in: x, stream: a, when: device == 1}
');
CREATE TABLE searches (
  run_id TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
  -- 'clean', 'fails' or 'inconclusive'; or 'warning' for a hang under a harsher assumption
  verdict TEXT NOT NULL,
  schedules INTEGER NOT NULL, -- that were run under the scenario's own assumptions
  caveat TEXT, -- why it is inconclusive, or what was not checked
  warnings TEXT NOT NULL -- JSON: the ids of its warnings' runs
) STRICT, WITHOUT ROWID;
INSERT INTO "searches" VALUES('18cf3658-9d20-4341-84f2-32b43a12d740','warning',1,NULL,'[]');
INSERT INTO "searches" VALUES('4cdd3858-1f17-45fa-acb7-fe12d304d1ac','clean',1,NULL,'["18cf3658-9d20-4341-84f2-32b43a12d740"]');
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
INSERT INTO "thunks" VALUES('18cf3658-9d20-4341-84f2-32b43a12d740',0,'main',6,'all_reduce',NULL,'world',0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "thunks" VALUES('18cf3658-9d20-4341-84f2-32b43a12d740',1,'main',7,'all_reduce',NULL,'other',0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "thunks" VALUES('18cf3658-9d20-4341-84f2-32b43a12d740',2,'main',8,'all_reduce',NULL,'world',0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "thunks" VALUES('4cdd3858-1f17-45fa-acb7-fe12d304d1ac',0,'main',6,'all_reduce',NULL,'world',1,4.0,4.989,2.434,4.989,4.989);
INSERT INTO "thunks" VALUES('4cdd3858-1f17-45fa-acb7-fe12d304d1ac',1,'main',7,'all_reduce',NULL,'other',2,4.0,2.585,0.376,2.525,2.645);
INSERT INTO "thunks" VALUES('4cdd3858-1f17-45fa-acb7-fe12d304d1ac',2,'main',8,'all_reduce',NULL,'world',1,4.0,2.785,0.04,2.785,2.785);
CREATE TABLE time_splits (
  run_id TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
  compute_us REAL NOT NULL,
  communication_us REAL NOT NULL, -- that no kernel hid
  waiting_us REAL NOT NULL,
  devices_sample TEXT -- which rows `device_splits` keeps, if not all
) STRICT, WITHOUT ROWID;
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
INSERT INTO "waits" VALUES('18cf3658-9d20-4341-84f2-32b43a12d740',0,'0','stream a',6,'all_reduce on world (line 6)','waits for device 1',1,'[1]');
INSERT INTO "waits" VALUES('18cf3658-9d20-4341-84f2-32b43a12d740',1,'1','stream b',7,'all_reduce on other (line 7)','waits for device 0',1,'[0]');
INSERT INTO "waits" VALUES('18cf3658-9d20-4341-84f2-32b43a12d740',2,'0','stream b',7,'all_reduce on other (line 7)','is queued behind stream a',0,'[0]');
INSERT INTO "waits" VALUES('18cf3658-9d20-4341-84f2-32b43a12d740',3,'0-1','host',NULL,'the end of the program','waits for stream a',0,'[0,4]');
INSERT INTO "waits" VALUES('18cf3658-9d20-4341-84f2-32b43a12d740',4,'1','stream a',8,'all_reduce on world (line 8)','is queued behind stream b',0,'[1]');
CREATE INDEX runs_by_scenario ON runs (scenario, parameters, backend, recorded_at);
CREATE VIEW latest_runs AS
SELECT * FROM runs
WHERE id = (SELECT id FROM runs AS same
            WHERE (same.scenario, same.parameters, same.backend) = (runs.scenario, runs.parameters, runs.backend)
            ORDER BY recorded_at DESC, rowid DESC LIMIT 1);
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
CREATE VIEW critical_thunks AS
SELECT summed.run_id, thunk, line, kind, name, clique, activity, summed.calls, summed.time_us,
       100 * summed.time_us / runs.time_us AS share_percent
FROM (SELECT run_id, thunk, activity, sum(calls) AS calls, sum(time_us) AS time_us
      FROM critical_path GROUP BY run_id, thunk, activity) AS summed
JOIN thunks USING (run_id, thunk) JOIN runs ON runs.id = summed.run_id;
CREATE INDEX measurements_by_subject ON measurements (subject);
CREATE INDEX measurements_by_fingerprint ON measurements (fingerprint);
CREATE VIEW simulated_against_measured AS
WITH completed AS MATERIALIZED (
  SELECT id, scenario, parameters, clock, time_us, coalesce(subject, parameters) AS subject,
         json_extract(parameters, '$.gpus_per_node') AS gpus_per_node
  FROM latest_runs LEFT JOIN measurements ON run_id = id
  WHERE outcome = 'completed' AND clock IN ('simulated', 'gpu'))
SELECT scenario, parameters, simulated_run, measured_run, simulated_us, measured_us,
       100 * (simulated_us / measured_us - 1) AS error_percent
FROM (SELECT s.scenario, m.parameters, s.id AS simulated_run, m.id AS measured_run,
             s.time_us AS simulated_us, m.time_us AS measured_us,
             rank() OVER (PARTITION BY m.id ORDER BY s.parameters = m.parameters DESC) AS closeness
      FROM completed AS s JOIN completed AS m USING (scenario, subject)
      WHERE s.clock = 'simulated' AND m.clock = 'gpu' AND coalesce(s.gpus_per_node = m.gpus_per_node, TRUE))
WHERE closeness = 1;
CREATE VIEW stragglers AS
SELECT run_id, scenario, backend, clock, device, count(*) AS calls,
       sum(arrived_us - started_us) AS waiting_us,
       max(sum(arrived_us - started_us)) OVER (PARTITION BY run_id) - sum(arrived_us - started_us) AS lateness_us
FROM ops JOIN runs ON runs.id = run_id
WHERE ranks > 1 AND stream IS NOT NULL AND arrived_us IS NOT NULL
GROUP BY run_id, device HAVING count(finished_us) > 0;
COMMIT;
