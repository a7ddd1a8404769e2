-- A dump of a database that the first release wrote. Every later release must open it.
PRAGMA application_id = 1380471379;
PRAGMA user_version = 1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE scenarios (
  hash TEXT PRIMARY KEY, -- XXH3-128 of the file
  text TEXT NOT NULL
) STRICT;
INSERT INTO scenarios VALUES('bb784ab83b9fd3ae2b4cbd8aa8ddb183',replace('scenario: 1\nparams: {count: 4, sum: 3}\ndevices: 2\nbuffers: {x: {type: i32, count: count, init: device + 1}}\nthunks:\n  - all_reduce: {in: x, name: total}\nexpect: {buffers: {x: sum}}\n','\n',char(10)));
INSERT INTO scenarios VALUES('9b555b299e5ea360df301854d5f98e62',replace('scenario: 1\ndevices: 3\nbuffers: {x: {count: 1, init: 1}}\nthunks:\n  - all_reduce: {in: x, when: device != 1}\n','\n',char(10)));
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
INSERT INTO runs VALUES('54c9540e-5949-46bc-be11-5d732cb3e77c','2026-12-25T15:15:16.087Z','old','sum','bb784ab83b9fd3ae2b4cbd8aa8ddb183','sum.yaml','{"count": 4, "sum": 3}','mock',0,NULL,2,'completed',NULL,1,'host',11.733999999999999985,38.034999999999996589,2,NULL,'{"rehearse": "0.1.0", "sqlite": "3.40.1"}','{"architecture": "x86_64", "cores": 2, "kernel": "6.18.44-fc-v5701", "system": "Linux"}');
INSERT INTO runs VALUES('2867f99c-6b9f-4acd-8ae2-6f9c866e275c','2026-12-25T15:15:16.090Z','old','sum','bb784ab83b9fd3ae2b4cbd8aa8ddb183','sum.yaml','{"count": 4, "sum": 3}','sim',0,'{"machine":1,"gpus_per_node":8,"host":{"launch_time":"2000ns"},"gpu":{"flops":989000000000000,"memory_bandwidth":3350000000000,"kernel_time":"1000ns"},"nvlink":{"latency":"6600ns","hop_latency":"600ns","bandwidth":360000000000,"switch_reduction_bandwidth":272000000000,"switch_reduction_latency":"25000ns"},"nic":{"count":8,"hop_latency":"2700ns","bandwidth":50000000000},"name":"h100"}',2,'completed',NULL,1,'simulated',7.7999999999999998223,2.0,2,NULL,'{"rehearse": "0.1.0", "sqlite": "3.40.1"}','{"architecture": "x86_64", "cores": 2, "kernel": "6.18.44-fc-v5701", "system": "Linux"}');
INSERT INTO runs VALUES('870135fa-ac02-48c5-9d6d-d3ba390cd0c2','2026-12-25T15:15:16.100Z',NULL,'hang','9b555b299e5ea360df301854d5f98e62','hang.yaml','{}','mock',0,NULL,3,'deadlock',NULL,0,'host',0.0,51.024000000000000907,2,NULL,'{"rehearse": "0.1.0", "sqlite": "3.40.1"}','{"architecture": "x86_64", "cores": 2, "kernel": "6.18.44-fc-v5701", "system": "Linux"}');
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
INSERT INTO thunks VALUES('2867f99c-6b9f-4acd-8ae2-6f9c866e275c',0,'main',6,'all_reduce','total','world',2,16.0,7.7999999999999998223,0.0,7.7999999999999998223,7.7999999999999998223);
INSERT INTO thunks VALUES('54c9540e-5949-46bc-be11-5d732cb3e77c',0,'main',6,'all_reduce','total','world',2,16.0,10.67500000000000071,1.3069999999999999396,9.6159999999999996589,11.733999999999999985);
INSERT INTO thunks VALUES('870135fa-ac02-48c5-9d6d-d3ba390cd0c2',0,'main',5,'all_reduce',NULL,'world',0,NULL,NULL,NULL,NULL,NULL);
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
INSERT INTO ops VALUES('2867f99c-6b9f-4acd-8ae2-6f9c866e275c',0,0,'main',0,6,'all_reduce','total',NULL,'world',2,16,2.0,2.0,2.0,9.8000000000000007105);
INSERT INTO ops VALUES('2867f99c-6b9f-4acd-8ae2-6f9c866e275c',1,1,'main',0,6,'all_reduce','total',NULL,'world',2,16,2.0,2.0,2.0,9.8000000000000007105);
INSERT INTO ops VALUES('54c9540e-5949-46bc-be11-5d732cb3e77c',0,0,'main',0,6,'all_reduce','total',NULL,'world',2,16,39.75999999999999801,39.796999999999997043,40.222999999999998975,49.412999999999996703);
INSERT INTO ops VALUES('54c9540e-5949-46bc-be11-5d732cb3e77c',1,1,'main',0,6,'all_reduce','total',NULL,'world',2,16,37.823999999999998067,38.034999999999996589,40.222999999999998975,49.768999999999998353);
INSERT INTO ops VALUES('870135fa-ac02-48c5-9d6d-d3ba390cd0c2',0,0,'main',0,5,'all_reduce',NULL,NULL,'world',3,4,53.960000000000000854,54.026000000000003352,NULL,NULL);
INSERT INTO ops VALUES('870135fa-ac02-48c5-9d6d-d3ba390cd0c2',1,2,'main',0,5,'all_reduce',NULL,NULL,'world',3,4,50.722000000000001308,51.024000000000000907,NULL,NULL);
CREATE TABLE contents (
  digest TEXT PRIMARY KEY, -- XXH3-128 of the type and bytes
  stride INTEGER NOT NULL, -- `elements` has those at 0, stride, 2 * stride...
  elements BLOB NOT NULL,
  stretch_length INTEGER,
  stretches BLOB -- if stride > 1, for each stretch: u64 digest, f64 sum, f64 sum of magnitudes
) STRICT;
INSERT INTO contents VALUES('b4d15938346744221ca1cfe693e3f9c0',1,X'03000000030000000300000003000000',NULL,NULL);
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
INSERT INTO buffers VALUES('54c9540e-5949-46bc-be11-5d732cb3e77c','x',0,'i32',4,'b4d15938346744221ca1cfe693e3f9c0',3.0,3.0,12.0,0.0,'3, 3, 3, 3');
INSERT INTO buffers VALUES('54c9540e-5949-46bc-be11-5d732cb3e77c','x',1,'i32',4,'b4d15938346744221ca1cfe693e3f9c0',3.0,3.0,12.0,0.0,'3, 3, 3, 3');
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
INSERT INTO findings VALUES('870135fa-ac02-48c5-9d6d-d3ba390cd0c2',0,'deadlock','0-2','1',5,replace('device 1 never arrived for all_reduce on world (line 5)\n  device 1: finished without arriving\n  devices 0,2, stream main: all_reduce on world (line 5) waits for device 1\n  devices 0,2, host: the end of the program waits for stream main\n  hint: look for a ''when'' or a loop count that differs by device, here or earlier','\n',char(10)));
CREATE TABLE expectations (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  sequence INTEGER NOT NULL,
  subject TEXT NOT NULL,
  verdict TEXT NOT NULL CHECK (verdict IN ('passed', 'failed', 'not checked')),
  detail TEXT NOT NULL,
  PRIMARY KEY (run_id, sequence)
) STRICT, WITHOUT ROWID;
INSERT INTO expectations VALUES('2867f99c-6b9f-4acd-8ae2-6f9c866e275c',0,'buffer x','not checked','this backend holds no values for it');
INSERT INTO expectations VALUES('2867f99c-6b9f-4acd-8ae2-6f9c866e275c',1,'outcome','passed','completed');
INSERT INTO expectations VALUES('2867f99c-6b9f-4acd-8ae2-6f9c866e275c',2,'findings','passed','none');
INSERT INTO expectations VALUES('54c9540e-5949-46bc-be11-5d732cb3e77c',0,'buffer x','passed','8 elements');
INSERT INTO expectations VALUES('54c9540e-5949-46bc-be11-5d732cb3e77c',1,'outcome','passed','completed');
INSERT INTO expectations VALUES('54c9540e-5949-46bc-be11-5d732cb3e77c',2,'findings','passed','none');
INSERT INTO expectations VALUES('870135fa-ac02-48c5-9d6d-d3ba390cd0c2',0,'outcome','failed','deadlock, expected completed');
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
COMMIT;
