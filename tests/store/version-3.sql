-- A dump of a database that a release wrote at version 3, from the files of released/. Every later
-- release must open it. The kernel's release in `hardware` is shortened.
PRAGMA page_size = 16384;
PRAGMA application_id = 1380471379;
PRAGMA user_version = 3;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE scenarios (
  hash TEXT PRIMARY KEY, -- XXH3-128 of the file
  text TEXT NOT NULL
) STRICT;
INSERT INTO scenarios VALUES('65c9aec92c0714403db5d37b66ae4729',replace('# Format 1 as it was released, with every kind of thunk and every key but the top-level `thunks`,\n# which large.yaml has. Every later release must run it. Do not edit it.\nscenario: 1\nname: every key\ndescription: Each device of a two-by-two grid does a little of everything.\nparams: {side: 2, gpus: side * side, turns: 2}\ndevices: {replicas: side, partitions: side, assignment: [[0, 1], [2, 3]]}\nprocesses: 2\nmachine: machine.yaml\nacquire: prepare\ncliques:\n  listed: [[0, 1], [2, 3]]\n  braces: "{{0,2},{1,3}}"\n  iota: "[side,side]<=[side,side]T(1,0)"\n  mesh: "mesh[''data''=2,''model''=2] {''model''}"\n  column: {groups: [[0, 1]], mode: cross_replica}\n  row: {mode: cross_partition}\n  both: {mode: cross_replica_and_partition}\n  half: {groups: [[0, 3], [1, 2]], mode: flattened_id, id: 0, split_from: world}\nbuffers:\n  own: &pair {type: i32, count: 2, init: device + 1}\n  table: {type: i64, count: 4, init: [0, 1, 1, 1]}\n  slot: {type: i64, count: 2, init: [[0, 0], [1, 1], [0, 0], [1, 1]]}\n  result: {<<: *pair, count: 28, init: 0}\n  loss: {type: bf16, count: 2, init: 0.1 * (device + i)}\n  counter: {type: i32, count: 2, init: [turns, -1]}\n  ids: {type: u32, count: 2}\nprograms:\n  - name: step\n    exclusive_lock: true\n    thunks:\n      - all_reduce: {in: own, out: "result[0:2]", op: prod, name: product, label: first}\n      - reduce: {clique: listed, in: own, out: "result[2:4]", op: max, root: 1}\n      - broadcast: {clique: braces, in: own, out: "result[4:6]", root: ranks - 1}\n      - all_gather: {clique: iota, in: "own[:1]", out: "result[6:8]"}\n      - reduce_scatter: {clique: mesh, in: own, out: "result[8:9]", op: min}\n      - all_to_all: {clique: column, in: own, out: "result[9:11]"}\n      - ragged_all_to_all:\n          clique: row\n          in: own\n          out: "result[11:13]"\n          input_offsets: "table[:2]"\n          send_sizes: "table[2:]"\n          output_offsets: slot\n          recv_sizes: "table[2:]"\n      - permute: {clique: both, in: "own[:1]", out: "result[13:14]", to: (rank + 1) % ranks}\n      - permute: {clique: half, in: "own[:1]", out: "result[14:15]", pairs: [[0, 1]]}\n      - group:\n          do:\n            - send: {clique: listed, in: own, peer: 1 - rank}\n            - recv: {clique: listed, out: "result[15:17]", peer: 1 - rank}\n      - repeat: {times: turns, as: turn, do: [fill: {out: "result[17+turn:18+turn]", value: turn + 7}]}\n      - while:\n          buffer: "counter[:1]"\n          do: [combine: {in: "counter[1:]", out: "counter[:1]", op: sum}]\n      - replica_id: {out: "ids[:1]"}\n      - partition_id: {out: "ids[1:]"}\n      - conditional:\n          buffer: "ids[1:]"\n          branches: [[fill: {out: "result[19:20]", value: 10}], [fill: {out: "result[19:20]", value: 20}]]\n      - async_start: {as: mean, stream: side, do: [all_reduce: {in: loss, op: avg}]}\n      - compute: {flops: 1e9, bytes: 1MB, in: [own], out: ["result[27:]"]}\n      - async_done: {for: mean}\n      - record: {event: ready}\n      - sequential:\n          stream: side\n          when: device == 0\n          do: [wait: {event: ready}, copy: {in: own, out: "result[20:22]"}]\n      - wait: {for: side}\n  - name: tail\n    where: replica == 0\n    after: [step]\n    acquire: lazy\n    thunks:\n      - acquire: {clique: listed}\n      - lock: {mutex: log}\n      - compute: {time: 5us}\n      - sync: {}\n      - unlock: {mutex: log}\n      - barrier: {clique: listed}\n      - abort: {clique: listed}\n      - sleep: {time: 1us, name: never, when: false}\n  - {name: dry, where: device == 3, after: [step], skip_collectives: true, thunks: [all_reduce: {in: own}]}\nassume: {send_buffering: 1KiB, kernel_overlap: true, first_use_blocks_host: false, launch_queue: 64}\nfaults:\n  - kill: {device: 3, before: never}\n  - freeze: {device: 2, at: 10s}\n  - slow_device: {device: 1, factor: 2}\n  - slow_link: {node: 0, nic: 1, factor: 4}\n  - jitter: {compute: 0.05}\nexpect:\n  outcome: [completed]\n  findings: []\n  time: {min: 1us, max: 1s}\n  buffers:\n    own: device + 1\n    counter: [0, -1]\n    ids: [[0, 0], [0, 1], [1, 0], [1, 1]]\n    loss: {equals: 0.15 + 0.1 * i, tolerance: 0.02}\n    "result[:20]":\n      - [24, 24, 0, 0, 3, 3, 1, 3, 1, 1, 3, 1, 2, 4, 0, 2, 2, 7, 8, 10]\n      - [24, 24, 2, 2, 4, 4, 2, 4, 1, 2, 4, 1, 2, 1, 0, 1, 1, 7, 8, 20]\n      - [24, 24, 0, 0, 3, 3, 1, 3, 3, 1, 3, 3, 4, 2, 2, 4, 4, 7, 8, 10]\n      - [24, 24, 4, 4, 4, 4, 2, 4, 3, 2, 4, 3, 4, 3, 1, 3, 3, 7, 8, 20]\n    "result[20:22]":\n      - {where: device == 0, equals: 1}\n      - {where: device > 0, equals: 0}\n','\n',char(10)));
INSERT INTO scenarios VALUES('6fef3a65f09f0b581ab1650518230bf9',replace('# Its buffer is past what a run keeps whole, so the database has a sample of it. Do not edit it.\nscenario: 1\nparams: {odd: 1}\ndevices: 1\nmachine: {preset: a100, gpus_per_node: 4}\nbuffers:\n  large: {type: c128, count: 1MiB + 1, init: 3}\nthunks:\n  - fill: {out: "large[70000:70001]", value: odd}\nexpect:\n  buffers: {"large[70000:70001]": 1}\n','\n',char(10)));
INSERT INTO scenarios VALUES('95174d48876467941b4e2d18bb7bd348',replace('# Hangs only in the order of locks.schedule. Do not edit either.\nscenario: 1\ndevices: 1\nprograms:\n  - name: early\n    thunks: [lock: {mutex: a}, lock: {mutex: b}, unlock: {mutex: b}, unlock: {mutex: a}]\n  - name: late\n    thunks:\n      [sleep: {time: 1ms}, lock: {mutex: b}, lock: {mutex: a}, unlock: {mutex: a}, unlock: {mutex: b}]\n','\n',char(10)));
INSERT INTO scenarios VALUES('243e2116e314c61532f032ef308f0d7a',replace('scenario: 1\nparams: {count: 256, root: 0, warmups: 1, iterations: 20}\ndevices: 2\nprocesses: 2\nbuffers:\n  sent: {type: f32, count: count, init: "0"}\n  received: {type: f32, count: count, init: 0}\n  both: {type: f32, count: count, init: 0}\n  token: {count: 1, init: 0}\nthunks:\n  - repeat: {times: warmups, do: [all_reduce: {name: warm-up, in: "sent", out: "received", op: sum}]}\n  - all_reduce: {name: line up, in: token}\n  - sync: {name: start}\n  - repeat: {times: iterations, do: [all_reduce: {name: out of place, in: "sent", out: "received", op: sum}]}\n  - sync: {name: end}\n  - repeat: {times: warmups, do: [all_reduce: {name: warm-up, in: "both", out: "both", op: sum}]}\n  - all_reduce: {name: line up, in: token}\n  - sync: {name: start in place}\n  - repeat: {times: iterations, do: [all_reduce: {name: in place, in: "both", out: "both", op: sum}]}\n  - sync: {name: end in place}\n','\n',char(10)));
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
INSERT INTO runs VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','2026-12-25T18:53:41.925Z','key','every key','65c9aec92c0714403db5d37b66ae4729','every-key.yaml','{"gpus": 4, "side": 2, "turns": 2}','mock',0,NULL,4,'completed',NULL,1,'host',334.54800000000000181,101.23699999999999476,108,NULL,'{"rehearse": "0.1.0", "sqlite": "3.40.1"}','{"architecture": "x86_64", "cores": 2, "kernel": "6.18", "system": "Linux"}');
INSERT INTO runs VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c','2026-12-25T18:53:41.972Z','key','every key','65c9aec92c0714403db5d37b66ae4729','every-key.yaml','{"gpus": 4, "side": 2, "turns": 2}','sim',0,'{"machine":1,"gpus_per_node":4,"gpus_in_use":2,"host":{"launch_time":"3500ns","message_launch_time":"260ns","gpus_per_thread":2,"amd":true},"gpu":{"generation":"ampere","flops":300000000000000,"memory_bandwidth":2700000000000,"kernel_time":"900ns"},"nvlink":{"fabric":"mesh","latency":"3700ns","channel_time":"120ns","hop_latency":"760ns","bandwidth":310000000000,"crowding":0.10000000000000001,"switch_reduction_bandwidth":220000000000,"switch_reduction_latency":"16000ns","switch_reduction_fill_time":"58000ns","switch_reduction_fill_size":11000000,"nodes_per_domain":1},"nic":{"count":2,"of_gpu":[0,1,0,1],"hop_latency":"4900ns","bandwidth":40000000000,"efficiency":0.77000000000000002,"rendezvous_time":"1700ns","message_time":"1400ns","concurrency":0.64000000000000001,"reported_latency":"100ns","ll128":false},"network":{"nodes_per_leaf":1,"rails":false,"oversubscription":2,"spine_latency":"900ns"},"ll":{"latency":"100ns","hop_factor":0.80000000000000004,"fill_time":"510ns","efficiency":0.80000000000000004,"network_latency":"100ns","network_hop_factor":0.80000000000000004,"network_efficiency":0.32000000000000001,"network_channel_bandwidth":2400000000},"ll128":{"latency":"4500ns","hop_factor":0.87,"fill_time":"1200ns","efficiency":0.79000000000000004,"network_latency":"1700ns","network_hop_factor":1,"network_efficiency":0.80000000000000004,"network_channel_bandwidth":20000000000},"simple":{"latency":"2800ns","hop_factor":6.5999999999999996,"fill_time":"7900ns","efficiency":0.80000000000000004,"network_latency":"8100ns","network_hop_factor":1.3,"network_efficiency":0.80000000000000004,"network_channel_bandwidth":24000000000},"ring":{"all_reduce_ends":0.28000000000000003,"all_gather_ends":0.34000000000000002,"reduce_scatter_ends":0.35999999999999999,"forwarding":0.0080000000000000002},"tree":{"hop_factor":0.80000000000000004,"efficiency":0.68000000000000005,"network_efficiency":0.71999999999999997,"forwarding":0.47999999999999998},"send":{"latency":"1700ns","fill_time":"4800ns","efficiency":0.76000000000000001,"network_efficiency":0.76000000000000001,"message_factor":1,"tiny_factor":0.80000000000000004},"all_to_all":{"peer_time":"220ns","fill_time":"84000ns","fill_size":110000000,"own_block":0.040000000000000001,"efficiency":0.71999999999999997,"network_efficiency":0.71999999999999997},"nccl":{"old_tuning":true,"algorithm":"ring","protocol":"simple"},"measured":{"devices":16,"nodes":4},"links":[{"device":1,"factor":2},{"node":1,"nic":0,"bandwidth":10000000000},{"leaf":0,"factor":3}],"name":"every figure"}',4,'completed',NULL,1,'simulated',283.32200000000000272,7.0,108,NULL,'{"rehearse": "0.1.0", "sqlite": "3.40.1"}','{"architecture": "x86_64", "cores": 2, "kernel": "6.18", "system": "Linux"}');
INSERT INTO runs VALUES('4eb8f3c3-a5ab-4c2b-b92f-98975a6b1e6c','2026-12-25T18:53:42.202Z','large','large','6fef3a65f09f0b581ab1650518230bf9','large.yaml','{"odd": 1}','mock',0,NULL,1,'completed',NULL,1,'host',3.9420000000000001705,109582.70699999999488,1,NULL,'{"rehearse": "0.1.0", "sqlite": "3.40.1"}','{"architecture": "x86_64", "cores": 2, "kernel": "6.18", "system": "Linux"}');
INSERT INTO runs VALUES('a23a278e-982b-42da-b255-c89614922a07','2026-12-25T18:53:42.357Z','wrong','large','6fef3a65f09f0b581ab1650518230bf9','large.yaml','{"odd": 2}','mock',0,NULL,1,'completed',NULL,0,'host',3.302999999999999936,33415.756999999997787,1,NULL,'{"rehearse": "0.1.0", "sqlite": "3.40.1"}','{"architecture": "x86_64", "cores": 2, "kernel": "6.18", "system": "Linux"}');
INSERT INTO runs VALUES('fb86a9c2-67be-4336-b539-d54d74e42280','2026-12-25T18:53:42.417Z','locks','locks','95174d48876467941b4e2d18bb7bd348','locks.yaml','{}','mock',0,NULL,1,'deadlock',NULL,0,'host',10.782999999999999474,36.392000000000003013,3,NULL,'{"rehearse": "0.1.0", "sqlite": "3.40.1"}','{"architecture": "x86_64", "cores": 2, "kernel": "6.18", "system": "Linux"}');
INSERT INTO runs VALUES('1cd96000-d21c-4c52-8606-24a592746b59','2026-12-25T18:53:42.482Z','imported','all_reduce_perf',NULL,'all_reduce.txt','{"bytes": 1024, "devices": 2, "gpus_per_node": 2, "gpus_per_thread": 2, "op": "sum", "type": "f32"}','nccl',0,NULL,2,'completed',NULL,1,'gpu',20.480000000000000426,NULL,0,NULL,'{"rehearse": "0.1.0", "sqlite": "3.40.1"}','{"gpu": "NVIDIA H100 80GB HBM3", "nodes": 1}');
INSERT INTO runs VALUES('02417429-c3f2-4423-82bc-52ebd0affe71','2026-12-25T18:53:42.483Z','imported','all_reduce_perf',NULL,'all_reduce.txt','{"bytes": 8000000, "devices": 2, "gpus_per_node": 2, "gpus_per_thread": 2, "op": "sum", "type": "f32"}','nccl',0,NULL,2,'completed',NULL,1,'gpu',100.0,NULL,0,NULL,'{"rehearse": "0.1.0", "sqlite": "3.40.1"}','{"gpu": "NVIDIA H100 80GB HBM3", "nodes": 1}');
INSERT INTO runs VALUES('44142005-a0d3-4404-838d-b6f57ac7c60e','2026-12-25T18:53:42.556Z','bench','all_reduce_perf','243e2116e314c61532f032ef308f0d7a',NULL,'{"algorithm": "ring", "bytes": 1024, "devices": 2, "gpus_per_node": 2, "gpus_per_thread": 2, "op": "sum", "protocol": "simple", "type": "f32"}','sim',0,'{"machine":1,"gpus_per_node":4,"gpus_in_use":2,"host":{"launch_time":"3500ns","message_launch_time":"260ns","gpus_per_thread":2,"amd":true},"gpu":{"generation":"ampere","flops":300000000000000,"memory_bandwidth":2700000000000,"kernel_time":"900ns"},"nvlink":{"fabric":"mesh","latency":"3700ns","channel_time":"120ns","hop_latency":"760ns","bandwidth":310000000000,"crowding":0.10000000000000001,"switch_reduction_bandwidth":220000000000,"switch_reduction_latency":"16000ns","switch_reduction_fill_time":"58000ns","switch_reduction_fill_size":11000000,"nodes_per_domain":1},"nic":{"count":2,"of_gpu":[0,1,0,1],"hop_latency":"4900ns","bandwidth":40000000000,"efficiency":0.77000000000000002,"rendezvous_time":"1700ns","message_time":"1400ns","concurrency":0.64000000000000001,"reported_latency":"100ns","ll128":false},"network":{"nodes_per_leaf":1,"rails":false,"oversubscription":2,"spine_latency":"900ns"},"ll":{"latency":"100ns","hop_factor":0.80000000000000004,"fill_time":"510ns","efficiency":0.80000000000000004,"network_latency":"100ns","network_hop_factor":0.80000000000000004,"network_efficiency":0.32000000000000001,"network_channel_bandwidth":2400000000},"ll128":{"latency":"4500ns","hop_factor":0.87,"fill_time":"1200ns","efficiency":0.79000000000000004,"network_latency":"1700ns","network_hop_factor":1,"network_efficiency":0.80000000000000004,"network_channel_bandwidth":20000000000},"simple":{"latency":"2800ns","hop_factor":6.5999999999999996,"fill_time":"7900ns","efficiency":0.80000000000000004,"network_latency":"8100ns","network_hop_factor":1.3,"network_efficiency":0.80000000000000004,"network_channel_bandwidth":24000000000},"ring":{"all_reduce_ends":0.28000000000000003,"all_gather_ends":0.34000000000000002,"reduce_scatter_ends":0.35999999999999999,"forwarding":0.0080000000000000002},"tree":{"hop_factor":0.80000000000000004,"efficiency":0.68000000000000005,"network_efficiency":0.71999999999999997,"forwarding":0.47999999999999998},"send":{"latency":"1700ns","fill_time":"4800ns","efficiency":0.76000000000000001,"network_efficiency":0.76000000000000001,"message_factor":1,"tiny_factor":0.80000000000000004},"all_to_all":{"peer_time":"220ns","fill_time":"84000ns","fill_size":110000000,"own_block":0.040000000000000001,"efficiency":0.71999999999999997,"network_efficiency":0.71999999999999997},"nccl":{"old_tuning":true,"algorithm":"ring","protocol":"simple"},"measured":{"devices":16,"nodes":4},"links":[{"device":1,"factor":2},{"node":1,"nic":0,"bandwidth":10000000000},{"leaf":0,"factor":3}],"name":"every figure"}',2,'completed',NULL,1,'simulated',16.55999999999999872,7.0,96,'none','{"rehearse": "0.1.0", "sqlite": "3.40.1"}','{"architecture": "x86_64", "cores": 2, "kernel": "6.18", "system": "Linux"}');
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
INSERT INTO thunks VALUES('44142005-a0d3-4404-838d-b6f57ac7c60e',0,'main',11,'repeat',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('44142005-a0d3-4404-838d-b6f57ac7c60e',1,'main',11,'all_reduce','warm-up','world',2,1024.0,16.55999999999999872,0.0,16.55999999999999872,16.55999999999999872);
INSERT INTO thunks VALUES('44142005-a0d3-4404-838d-b6f57ac7c60e',2,'main',12,'all_reduce','line up','world',2,4.0,16.532000000000000028,0.0,16.532000000000000028,16.532000000000000028);
INSERT INTO thunks VALUES('44142005-a0d3-4404-838d-b6f57ac7c60e',3,'main',13,'sync','start',NULL,2,0.0,26.091999999999998748,0.0,26.091999999999998748,26.091999999999998748);
INSERT INTO thunks VALUES('44142005-a0d3-4404-838d-b6f57ac7c60e',4,'main',14,'repeat',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('44142005-a0d3-4404-838d-b6f57ac7c60e',5,'main',14,'all_reduce','out of place','world',40,1024.0,16.55999999999999872,0.0,16.55999999999999872,16.55999999999999872);
INSERT INTO thunks VALUES('44142005-a0d3-4404-838d-b6f57ac7c60e',6,'main',15,'sync','end',NULL,2,0.0,198.19999999999998863,0.0,198.19999999999998863,198.19999999999998863);
INSERT INTO thunks VALUES('44142005-a0d3-4404-838d-b6f57ac7c60e',7,'main',16,'repeat',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('44142005-a0d3-4404-838d-b6f57ac7c60e',8,'main',16,'all_reduce','warm-up','world',2,1024.0,16.55999999999999872,0.0,16.55999999999999872,16.55999999999999872);
INSERT INTO thunks VALUES('44142005-a0d3-4404-838d-b6f57ac7c60e',9,'main',17,'all_reduce','line up','world',2,4.0,16.532000000000000028,0.0,16.532000000000000028,16.532000000000000028);
INSERT INTO thunks VALUES('44142005-a0d3-4404-838d-b6f57ac7c60e',10,'main',18,'sync','start in place',NULL,2,0.0,26.091999999999998748,0.0,26.091999999999998748,26.091999999999998748);
INSERT INTO thunks VALUES('44142005-a0d3-4404-838d-b6f57ac7c60e',11,'main',19,'repeat',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('44142005-a0d3-4404-838d-b6f57ac7c60e',12,'main',19,'all_reduce','in place','world',40,1024.0,16.55999999999999872,0.0,16.55999999999999872,16.55999999999999872);
INSERT INTO thunks VALUES('44142005-a0d3-4404-838d-b6f57ac7c60e',13,'main',20,'sync','end in place',NULL,2,0.0,198.19999999999998863,0.0,198.19999999999998863,198.19999999999998863);
INSERT INTO thunks VALUES('4eb8f3c3-a5ab-4c2b-b92f-98975a6b1e6c',0,'main',9,'fill',NULL,NULL,1,16.0,3.9420000000000001705,0.0,3.9420000000000001705,3.9420000000000001705);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',0,'step',32,'all_reduce','product','world',4,8.0,75.926000000000001934,45.597749999999997783,31.132000000000001449,123.55599999999999738);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',1,'step',33,'reduce',NULL,'listed',4,8.0,9.5570000000000003836,0.3785000000000000031,9.3109999999999999431,9.8290000000000006252);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',2,'step',34,'broadcast',NULL,'braces',4,8.0,2.8452500000000000568,0.79325000000000001065,1.9490000000000000657,3.9089999999999998081);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',3,'step',35,'all_gather',NULL,'iota',4,8.0,2.7734999999999998543,0.25724999999999997868,2.7010000000000000675,2.8860000000000001207);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',4,'step',36,'reduce_scatter',NULL,'mesh',4,8.0,2.963499999999999801,0.74550000000000005151,1.9970000000000001083,3.936999999999999833);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',5,'step',37,'all_to_all',NULL,'column',4,8.0,4.1812500000000003552,0.834749999999999992,1.5129999999999999005,9.3239999999999998436);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',6,'step',38,'ragged_all_to_all',NULL,'row',4,8.0,11.774499999999999743,6.5837500000000002131,7.2220000000000004192,15.166999999999999815);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',7,'step',46,'permute',NULL,'both',4,4.0,3.3374999999999999111,1.8129999999999999449,2.2530000000000001136,4.384000000000000341);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',8,'step',47,'permute',NULL,'half',4,4.0,15.494500000000000384,0.53574999999999994848,1.6910000000000000586,22.710999999999998521);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',9,'step',48,'group',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',10,'step',50,'send',NULL,'listed',4,8.0,9.0337499999999995026,3.3297500000000002096,2.3959999999999999076,22.012000000000000454);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',11,'step',51,'recv',NULL,'listed',4,8.0,10.023500000000000297,7.5395000000000003126,3.0760000000000000675,22.939000000000000056);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',12,'step',52,'repeat',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',13,'step',52,'fill',NULL,NULL,8,4.0,3.4121250000000000746,0.0,1.4430000000000000603,13.022000000000000241);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',14,'step',53,'while',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',15,'step',55,'combine',NULL,NULL,8,4.0,6.3506249999999999644,0.0,1.6859999999999999431,25.905999999999998807);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',16,'step',56,'replica_id',NULL,NULL,4,4.0,3.4557500000000000994,0.0,1.820999999999999952,5.6219999999999998863);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',17,'step',57,'partition_id',NULL,NULL,4,4.0,1.1812499999999999111,0.0,0.3489999999999999769,1.5140000000000000124);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',18,'step',58,'conditional',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',19,'step',60,'fill',NULL,NULL,2,4.0,16.465499999999998692,0.0,11.220000000000000639,21.710999999999998522);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',20,'step',60,'fill',NULL,NULL,2,4.0,5.1725000000000003197,0.0,4.2709999999999999076,6.0739999999999998436);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',21,'step',61,'async_start',NULL,NULL,4,0.0,10.938499999999999445,10.938499999999999445,4.1710000000000002629,21.689000000000000056);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',22,'step',61,'all_reduce',NULL,'world',4,4.0,22.678750000000000852,8.4222500000000000142,14.403999999999999914,25.56700000000000017);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',23,'step',62,'compute',NULL,NULL,4,0.0,8.0962499999999995026,0.0,2.0009999999999998898,21.207000000000000739);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',24,'step',63,'async_done',NULL,NULL,4,0.0,17.7447499999999998,17.7447499999999998,0.18900000000000000133,25.30000000000000071);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',25,'step',64,'record',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',26,'step',65,'sequential',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',27,'step',68,'wait',NULL,NULL,1,0.0,1.820999999999999952,1.820999999999999952,1.820999999999999952,1.820999999999999952);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',28,'step',68,'copy',NULL,NULL,1,8.0,10.061999999999999388,0.0,10.061999999999999388,10.061999999999999388);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',29,'step',69,'wait',NULL,NULL,4,0.0,3.2677499999999999324,3.2677499999999999324,0.18399999999999999689,11.336000000000000298);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',30,'tail',75,'acquire',NULL,'listed',2,0.0,0.46650000000000002575,0.0,0.30199999999999999067,0.63100000000000000532);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',31,'tail',76,'lock',NULL,NULL,2,0.0,20.434000000000001051,0.0,0.65400000000000002575,40.213999999999998635);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',32,'tail',77,'compute',NULL,NULL,2,0.0,2.1230000000000002202,0.0,0.72599999999999997868,3.5200000000000000177);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',33,'tail',78,'sync',NULL,NULL,2,0.0,2.4540000000000001811,0.0,0.98599999999999998756,3.9220000000000001527);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',34,'tail',79,'unlock',NULL,NULL,2,0.0,19.063500000000001222,0.0,0.30999999999999999777,37.81700000000000017);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',35,'tail',80,'barrier',NULL,'listed',2,0.0,3.2524999999999999467,0.0,0.89300000000000001598,5.6120000000000000994);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',36,'tail',81,'abort',NULL,'listed',2,0.0,0.31049999999999999822,0.0,0.14299999999999998823,0.47799999999999998046);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',37,'tail',82,'sleep','never',NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',38,'dry',83,'all_reduce',NULL,'world',0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('a23a278e-982b-42da-b255-c89614922a07',0,'main',9,'fill',NULL,NULL,1,16.0,3.302999999999999936,0.0,3.302999999999999936,3.302999999999999936);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',0,'step',32,'all_reduce','product','world',4,8.0,47.585999999999998521,0.0,47.585999999999998521,47.585999999999998521);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',1,'step',33,'reduce',NULL,'listed',4,8.0,11.516000000000000014,0.0,11.516000000000000014,11.516000000000000014);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',2,'step',34,'broadcast',NULL,'braces',4,8.0,12.878999999999999559,0.0,12.878999999999999559,12.878999999999999559);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',3,'step',35,'all_gather',NULL,'iota',4,8.0,20.992999999999998549,0.0,20.992999999999998549,20.992999999999998549);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',4,'step',36,'reduce_scatter',NULL,'mesh',4,8.0,11.516000000000000014,0.0,11.516000000000000014,11.516000000000000014);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',5,'step',37,'all_to_all',NULL,'column',4,8.0,11.423999999999999488,0.0,11.423999999999999488,11.423999999999999488);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',6,'step',38,'ragged_all_to_all',NULL,'row',4,8.0,6.1600000000000001421,0.0,6.1600000000000001421,6.1600000000000001421);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',7,'step',46,'permute',NULL,'both',4,4.0,10.30400000000000027,0.0,10.30400000000000027,10.30400000000000027);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',8,'step',47,'permute',NULL,'half',4,4.0,10.30400000000000027,0.0,10.30400000000000027,10.30400000000000027);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',9,'step',48,'group',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',10,'step',50,'send',NULL,'listed',4,8.0,3.0804999999999997939,0.0,0.0,6.1609999999999995878);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',11,'step',51,'recv',NULL,'listed',4,8.0,6.1609999999999995878,0.0,6.1609999999999995878,6.1609999999999995878);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',12,'step',52,'repeat',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',13,'step',52,'fill',NULL,NULL,8,4.0,1.125,0.0,0.9000000000000000222,1.8000000000000000444);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',14,'step',53,'while',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',15,'step',55,'combine',NULL,NULL,8,4.0,1.125,0.0,0.9000000000000000222,1.8000000000000000444);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',16,'step',56,'replica_id',NULL,NULL,4,4.0,1.125,0.0,0.9000000000000000222,1.8000000000000000444);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',17,'step',57,'partition_id',NULL,NULL,4,4.0,1.125,0.0,0.9000000000000000222,1.8000000000000000444);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',18,'step',58,'conditional',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',19,'step',60,'fill',NULL,NULL,2,4.0,0.9000000000000000222,0.0,0.9000000000000000222,0.9000000000000000222);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',20,'step',60,'fill',NULL,NULL,2,4.0,1.3500000000000000888,0.0,0.9000000000000000222,1.8000000000000000444);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',21,'step',61,'async_start',NULL,NULL,4,0.0,0.0,0.0,0.0,0.0);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',22,'step',61,'all_reduce',NULL,'world',4,4.0,50.95799999999999841,3.375,47.582999999999998409,52.082999999999998407);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',23,'step',62,'compute',NULL,NULL,4,0.0,5.3125,0.0,4.1139999999999998792,8.4629999999999991899);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',24,'step',63,'async_done',NULL,NULL,4,0.0,36.592249999999999943,36.592249999999999943,32.119999999999997442,38.082999999999998408);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',25,'step',64,'record',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',26,'step',65,'sequential',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',27,'step',68,'wait',NULL,NULL,1,0.0,0.0,0.0,0.0,0.0);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',28,'step',68,'copy',NULL,NULL,1,8.0,0.9000000000000000222,0.0,0.9000000000000000222,0.9000000000000000222);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',29,'step',69,'wait',NULL,NULL,4,0.0,0.22500000000000000555,0.22500000000000000555,0.0,0.9000000000000000222);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',30,'tail',75,'acquire',NULL,'listed',2,0.0,0.0,0.0,0.0,0.0);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',31,'tail',76,'lock',NULL,NULL,2,0.0,8.0024999999999995026,0.0,0.0,16.004999999999999005);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',32,'tail',77,'compute',NULL,NULL,2,0.0,7.4480000000000003979,0.0,4.9909999999999996589,9.9049999999999993605);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',33,'tail',78,'sync',NULL,NULL,2,0.0,7.4480000000000003979,0.0,4.9909999999999996589,9.9049999999999993605);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',34,'tail',79,'unlock',NULL,NULL,2,0.0,0.0,0.0,0.0,0.0);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',35,'tail',80,'barrier',NULL,'listed',2,0.0,5.9954999999999998294,0.0,0.0,11.990999999999999659);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',36,'tail',81,'abort',NULL,'listed',2,0.0,0.0,0.0,0.0,0.0);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',37,'tail',82,'sleep','never',NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',38,'dry',83,'all_reduce',NULL,'world',0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('fb86a9c2-67be-4336-b539-d54d74e42280',0,'early',6,'lock',NULL,NULL,1,0.0,0.46899999999999997246,0.0,0.46899999999999997246,0.46899999999999997246);
INSERT INTO thunks VALUES('fb86a9c2-67be-4336-b539-d54d74e42280',1,'early',6,'lock',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('fb86a9c2-67be-4336-b539-d54d74e42280',2,'early',6,'unlock',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('fb86a9c2-67be-4336-b539-d54d74e42280',3,'early',6,'unlock',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('fb86a9c2-67be-4336-b539-d54d74e42280',4,'late',9,'sleep',NULL,NULL,1,0.0,2.3050000000000001598,0.0,2.3050000000000001598,2.3050000000000001598);
INSERT INTO thunks VALUES('fb86a9c2-67be-4336-b539-d54d74e42280',5,'late',9,'lock',NULL,NULL,1,0.0,0.20999999999999999222,0.0,0.20999999999999999222,0.20999999999999999222);
INSERT INTO thunks VALUES('fb86a9c2-67be-4336-b539-d54d74e42280',6,'late',9,'lock',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('fb86a9c2-67be-4336-b539-d54d74e42280',7,'late',9,'unlock',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO thunks VALUES('fb86a9c2-67be-4336-b539-d54d74e42280',8,'late',9,'unlock',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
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
INSERT INTO ops VALUES('4eb8f3c3-a5ab-4c2b-b92f-98975a6b1e6c',0,0,'main',0,9,'fill',NULL,NULL,NULL,NULL,16,109582.25800000000163,109582.70699999999488,109582.70699999999488,109586.64900000000488);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',0,0,'main',0,32,'all_reduce','product',NULL,'world',4,8,157.29699999999999704,157.83500000000000796,194.51800000000000067,223.39500000000001023);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',1,1,'main',0,32,'all_reduce','product',NULL,'world',4,8,96.150999999999996244,101.23699999999999476,194.51800000000000067,224.79300000000000637);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',2,2,'main',0,32,'all_reduce','product',NULL,'world',4,8,193.40299999999999158,194.27600000000001045,194.51800000000000067,225.40799999999998704);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',3,3,'main',0,32,'all_reduce','product',NULL,'world',4,8,123.7950000000000017,142.3329999999999984,194.51800000000000067,225.78899999999998725);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',4,0,'main',1,33,'reduce',NULL,NULL,'listed',2,8,158.37700000000000954,224.36099999999998999,225.18799999999998817,233.73900000000000431);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',5,1,'main',1,33,'reduce',NULL,NULL,'listed',2,8,103.13599999999999568,225.01200000000000046,225.18799999999998817,234.32300000000000749);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',6,2,'main',1,33,'reduce',NULL,NULL,'listed',2,8,195.34100000000000818,225.62600000000000476,226.01900000000000544,235.33600000000001273);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',7,3,'main',1,33,'reduce',NULL,NULL,'listed',2,8,143.67099999999999226,225.90100000000001045,226.01900000000000544,235.72999999999998976);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',8,0,'main',2,34,'broadcast',NULL,NULL,'braces',2,8,158.99199999999999022,234.10900000000000886,235.54800000000000181,236.84899999999998953);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',9,2,'main',2,34,'broadcast',NULL,NULL,'braces',2,8,196.21999999999999886,235.43700000000001182,235.54800000000000181,237.38599999999999568);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',10,1,'main',2,34,'broadcast',NULL,NULL,'braces',2,8,104.70900000000000317,234.41399999999998726,235.93199999999998795,238.32300000000000749);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',11,3,'main',2,34,'broadcast',NULL,NULL,'braces',2,8,144.71299999999999386,235.82699999999999817,235.93199999999998795,238.61000000000001364);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',12,0,'main',3,35,'all_gather',NULL,NULL,'iota',2,8,159.69100000000000249,237.19599999999999794,237.65500000000000114,239.89699999999999136);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',13,2,'main',3,35,'all_gather',NULL,NULL,'iota',2,8,197.1769999999999925,237.54599999999999227,237.65500000000000114,240.2980000000000018);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',14,1,'main',3,35,'all_gather',NULL,NULL,'iota',2,8,105.8780000000000001,238.44800000000000749,238.80400000000000205,241.20300000000000294);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',15,3,'main',3,35,'all_gather',NULL,NULL,'iota',2,8,145.63800000000000523,238.69900000000001227,238.80400000000000205,241.58500000000000796);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',16,0,'main',4,36,'reduce_scatter',NULL,NULL,'mesh',2,8,160.60599999999999454,240.07200000000000273,241.44999999999998863,242.90700000000001069);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',17,1,'main',4,36,'reduce_scatter',NULL,NULL,'mesh',2,8,107.25199999999999534,241.32300000000000751,241.44999999999998863,243.31999999999999316);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',18,2,'main',4,36,'reduce_scatter',NULL,NULL,'mesh',2,8,198.10400000000001341,240.41499999999999203,241.78600000000000135,244.35200000000000385);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',19,3,'main',4,36,'reduce_scatter',NULL,NULL,'mesh',2,8,146.47399999999998953,241.68000000000000682,241.78600000000000135,244.76499999999998635);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',20,0,'main',5,37,'all_to_all',NULL,NULL,'column',2,8,161.43700000000001182,243.11299999999999954,244.62899999999999068,245.62499999999999999);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',21,2,'main',5,37,'all_to_all',NULL,NULL,'column',2,8,198.73400000000000886,244.46700000000001296,244.62899999999999068,245.97999999999998975);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',22,1,'main',5,37,'all_to_all',NULL,NULL,'column',2,8,108.63599999999999567,243.41300000000001091,244.96899999999999409,246.78899999999998726);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',23,3,'main',5,37,'all_to_all',NULL,NULL,'column',2,8,147.55199999999999249,244.8640000000000043,244.96899999999999409,254.18799999999998817);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',24,0,'main',6,38,'ragged_all_to_all',NULL,NULL,'row',2,8,162.55600000000001159,245.73199999999999932,254.0800000000000125,258.50099999999997634);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',25,1,'main',6,38,'ragged_all_to_all',NULL,NULL,'row',2,8,110.06900000000000261,246.90299999999999159,254.0800000000000125,258.84300000000001772);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',26,2,'main',6,38,'ragged_all_to_all',NULL,NULL,'row',2,8,199.6279999999999859,246.07499999999998862,255.5829999999999984,261.24200000000001864);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',27,3,'main',6,38,'ragged_all_to_all',NULL,NULL,'row',2,8,148.57300000000000749,254.28100000000000591,255.5829999999999984,261.50299999999998589);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',28,0,'main',7,46,'permute',NULL,NULL,'both',4,4,163.53499999999999659,258.61099999999998999,261.97399999999998953,262.99500000000000455);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',29,1,'main',7,46,'permute',NULL,NULL,'both',4,4,111.61400000000000432,258.93900000000002136,261.97399999999998953,263.29800000000000181);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',30,2,'main',7,46,'permute',NULL,NULL,'both',4,4,200.54599999999999225,261.36799999999999499,261.97399999999998953,263.6209999999999809);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',31,3,'main',7,46,'permute',NULL,NULL,'both',4,4,149.89599999999998658,261.72599999999999909,261.97399999999998953,264.07999999999998408);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',32,1,'main',8,47,'permute',NULL,NULL,'half',2,4,112.9200000000000017,263.39199999999999589,263.92799999999999726,265.08300000000002683);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',33,2,'main',8,47,'permute',NULL,NULL,'half',2,4,201.72100000000000364,263.71499999999997499,263.92799999999999726,278.58400000000000317);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',34,0,'main',8,47,'permute',NULL,NULL,'half',2,4,164.65899999999999181,263.08899999999999863,264.32999999999998409,285.79599999999999227);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',35,3,'main',8,47,'permute',NULL,NULL,'half',2,4,150.96799999999998931,264.17700000000002092,264.32999999999998409,286.88799999999997679);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',36,1,'main',10,50,'send',NULL,NULL,'listed',2,8,116.1770000000000067,265.61200000000002318,278.16800000000000635,287.62400000000002365);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',37,2,'main',10,50,'send',NULL,NULL,'listed',2,8,203.08500000000000796,278.68299999999999272,279.00799999999998134,287.87400000000002363);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',38,0,'main',10,50,'send',NULL,NULL,'listed',2,8,165.86500000000000909,285.92300000000000182,286.20999999999997952,288.31900000000001683);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',39,1,'main',11,51,'recv',NULL,NULL,'listed',2,8,116.1770000000000067,265.61200000000002318,286.20999999999997952,288.55099999999998772);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',40,0,'main',11,51,'recv',NULL,NULL,'listed',2,8,165.86500000000000909,285.92300000000000182,286.68599999999997862,289.07499999999998863);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',41,3,'main',10,50,'send',NULL,NULL,'listed',2,8,152.60300000000000864,286.9870000000000232,287.1379999999999768,289.52300000000002456);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',42,2,'main',11,51,'recv',NULL,NULL,'listed',2,8,203.08500000000000796,278.68299999999999272,287.1379999999999768,289.61000000000001364);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',43,3,'main',11,51,'recv',NULL,NULL,'listed',2,8,152.60300000000000864,286.9870000000000232,287.32900000000000773,290.06299999999998818);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',44,0,'main',13,52,'fill',NULL,'0',NULL,NULL,4,190.56200000000001183,289.18799999999998819,289.18799999999998819,291.20400000000000772);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',45,2,'main',13,52,'fill',NULL,'0',NULL,NULL,4,204.39799999999999613,289.73300000000000409,289.73300000000000409,291.66899999999998271);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',46,3,'main',13,52,'fill',NULL,'0',NULL,NULL,4,154.26099999999999568,290.16000000000002501,290.16000000000002501,292.12500000000000001);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',47,1,'main',13,52,'fill',NULL,'0',NULL,NULL,4,119.26399999999999579,288.68500000000000228,288.68500000000000228,292.49000000000000909);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',48,0,'main',13,52,'fill',NULL,'1',NULL,NULL,4,191.37600000000000478,291.35599999999999454,291.35599999999999454,292.87599999999997635);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',49,2,'main',13,52,'fill',NULL,'1',NULL,NULL,4,205.32599999999999341,291.77899999999999636,291.77899999999999636,293.36900000000002818);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',50,3,'main',13,52,'fill',NULL,'1',NULL,NULL,4,155.58099999999998885,292.22500000000002274,292.22500000000002274,293.66800000000000637);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',51,0,'main',15,55,'combine',NULL,'0',NULL,NULL,4,296.30599999999998318,296.63700000000000045,296.63700000000000045,300.78899999999998725);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',52,2,'main',15,55,'combine',NULL,'0',NULL,NULL,4,298.05900000000002591,298.2769999999999868,298.2769999999999868,301.25099999999997634);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',53,3,'main',15,55,'combine',NULL,'0',NULL,NULL,4,299.44499999999999319,299.61200000000002318,299.61200000000002318,301.59500000000002727);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',54,1,'main',13,52,'fill',NULL,'1',NULL,NULL,4,120.24800000000000466,292.58300000000002681,292.58300000000002681,305.60500000000001819);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',55,0,'main',15,55,'combine',NULL,'1',NULL,NULL,4,302.64800000000002455,302.81900000000001682,302.81900000000001682,305.94900000000001228);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',56,2,'main',15,55,'combine',NULL,'1',NULL,NULL,4,303.76200000000000045,303.91100000000000136,303.91100000000000136,306.28800000000001092);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',57,3,'main',15,55,'combine',NULL,'1',NULL,NULL,4,304.76499999999998634,304.92399999999997817,304.92399999999997817,306.61000000000001365);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',58,0,'main',16,56,'replica_id',NULL,NULL,NULL,NULL,4,309.46399999999999862,309.61099999999998999,309.61099999999998999,315.23300000000000408);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',59,2,'main',16,56,'replica_id',NULL,NULL,NULL,NULL,4,311.62000000000000454,311.771000000000015,311.771000000000015,315.71100000000001273);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',60,3,'main',16,56,'replica_id',NULL,NULL,NULL,NULL,4,313.50200000000000954,313.67899999999997362,313.67899999999997362,316.11900000000002818);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',61,1,'main',15,55,'combine',NULL,'0',NULL,NULL,4,307.77600000000001046,307.93500000000000227,307.93500000000000227,316.53199999999998225);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',62,0,'main',17,57,'partition_id',NULL,NULL,NULL,NULL,4,310.26100000000002409,315.36399999999997589,315.36399999999997589,316.87799999999998589);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',63,2,'main',17,57,'partition_id',NULL,NULL,NULL,NULL,4,312.28899999999998726,315.81799999999998363,315.81799999999998363,317.26799999999997226);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',64,3,'main',17,57,'partition_id',NULL,NULL,NULL,NULL,4,314.21899999999999407,316.22699999999997544,316.22699999999997544,317.63900000000001);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',65,0,'main',19,60,'fill',NULL,NULL,NULL,NULL,4,327.82400000000001228,328.16699999999997317,328.16699999999997317,349.87799999999998591);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',66,2,'main',19,60,'fill',NULL,NULL,NULL,NULL,4,338.80399999999997362,339.12400000000002364,339.12400000000002364,350.34399999999999409);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',67,3,'main',20,60,'fill',NULL,NULL,NULL,NULL,4,344.26600000000001954,344.59399999999999408,344.59399999999999408,350.66800000000000637);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',68,0,'side',21,61,'async_start',NULL,NULL,NULL,NULL,0,329.1379999999999768,329.2459999999999809,350.93500000000000227,350.93500000000000227);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',69,2,'side',21,61,'async_start',NULL,NULL,NULL,NULL,0,339.80700000000001637,339.89299999999997225,351.32600000000002182,351.32600000000002182);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',70,3,'side',21,61,'async_start',NULL,NULL,NULL,NULL,0,345.21399999999999863,345.2869999999999777,351.74799999999999044,351.74799999999999044);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',71,0,'main',23,62,'compute',NULL,NULL,NULL,NULL,0,332.67799999999999726,350.07400000000001227,350.07400000000001227,352.07499999999998863);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',72,1,'main',15,55,'combine',NULL,'1',NULL,NULL,4,326.40800000000001546,326.61000000000001363,326.61000000000001363,352.51600000000001954);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',73,2,'main',23,62,'compute',NULL,NULL,NULL,NULL,0,341.64800000000002456,350.44600000000002636,350.44600000000002636,355.04500000000001592);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',74,3,'main',23,62,'compute',NULL,NULL,NULL,NULL,0,346.85300000000000863,350.77699999999998681,350.77699999999998681,355.35500000000001818);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',75,1,'main',16,56,'replica_id',NULL,NULL,NULL,NULL,4,353.74999999999999999,353.93799999999998816,353.93799999999998816,355.75900000000001454);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',76,1,'main',17,57,'partition_id',NULL,NULL,NULL,NULL,4,354.39699999999999136,355.88099999999997179,355.88099999999997179,356.23000000000001818);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',77,1,'main',20,60,'fill',NULL,NULL,NULL,NULL,4,357.23300000000000409,357.53800000000001092,357.53800000000001092,361.80900000000002592);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',78,1,'side',21,61,'async_start',NULL,NULL,NULL,NULL,0,358.06900000000001682,358.1290000000000191,362.30000000000001135,362.30000000000001135);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',79,0,'side',22,61,'all_reduce',NULL,NULL,'world',4,4,330.01699999999999589,351.06400000000002137,362.62200000000001408,376.44700000000000273);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',80,1,'side',22,61,'all_reduce',NULL,NULL,'world',4,4,358.50099999999997634,362.42399999999997818,362.62200000000001408,376.82799999999997452);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',81,2,'side',22,61,'all_reduce',NULL,NULL,'world',4,4,340.38299999999998134,351.45800000000002683,362.62200000000001408,377.02499999999997725);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',82,3,'side',22,61,'all_reduce',NULL,NULL,'world',4,4,345.67899999999997361,351.85300000000000863,362.62200000000001408,377.21399999999999862);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',83,0,'main',24,63,'async_done',NULL,NULL,NULL,NULL,0,333.70600000000001728,352.18000000000000682,377.48000000000001819,377.48000000000001819);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',84,2,'main',24,63,'async_done',NULL,NULL,NULL,NULL,0,342.26799999999997226,355.13600000000002409,377.84399999999999408,377.84399999999999408);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',85,3,'main',24,63,'async_done',NULL,NULL,NULL,NULL,0,347.38900000000001,355.43799999999998817,378.22000000000002728,378.22000000000002728);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',86,0,'side',27,68,'wait',NULL,NULL,NULL,NULL,0,334.47500000000002272,376.67599999999998772,378.49700000000001409,378.49700000000001409);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',87,2,'main',29,69,'wait',NULL,NULL,NULL,NULL,0,343.00700000000000501,378.01600000000001955,378.83999999999997498,378.83999999999997498);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',88,3,'main',29,69,'wait',NULL,NULL,NULL,NULL,0,348.07699999999999818,378.33400000000000319,379.06099999999997862,379.06099999999997862);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',89,1,'main',23,62,'compute',NULL,NULL,NULL,NULL,0,359.5169999999999959,362.11700000000001864,362.11700000000001864,383.32400000000001227);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',90,1,'main',24,63,'async_done',NULL,NULL,NULL,NULL,0,360.0029999999999859,383.44400000000001683,383.63299999999998135,383.63299999999998135);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',91,1,'main',29,69,'wait',NULL,NULL,NULL,NULL,0,360.53800000000001092,383.79199999999997316,383.97599999999999908,383.97599999999999908);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',92,1,NULL,30,75,'acquire',NULL,NULL,'listed',2,0,385.63299999999998135,385.63299999999998135,385.63299999999998135,386.26400000000001001);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',93,1,NULL,31,76,'lock',NULL,NULL,NULL,NULL,0,386.42899999999997362,386.42899999999997362,386.42899999999997362,387.08300000000002683);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',94,0,'side',28,68,'copy',NULL,NULL,NULL,NULL,8,335.01200000000000045,378.63999999999998636,378.63999999999998636,388.70199999999999819);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',95,0,'main',29,69,'wait',NULL,NULL,NULL,NULL,0,335.95100000000002182,377.68400000000002592,389.01999999999998179,389.01999999999998179);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',96,0,NULL,30,75,'acquire',NULL,NULL,'listed',2,0,390.41500000000002045,390.41500000000002045,390.41500000000002045,390.71699999999998454);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',97,1,'main',32,77,'compute',NULL,NULL,NULL,NULL,0,387.57299999999997907,387.66399999999998726,387.66399999999998726,391.18400000000002592);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',98,1,NULL,33,78,'sync',NULL,NULL,NULL,NULL,0,387.82900000000000774,387.82900000000000774,387.82900000000000774,391.75099999999997634);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',99,1,NULL,34,79,'unlock',NULL,NULL,NULL,NULL,0,391.87700000000000954,391.87700000000000954,391.87700000000000954,429.69400000000001682);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',100,0,NULL,31,76,'lock',NULL,NULL,NULL,NULL,0,390.85199999999997544,390.85199999999997544,390.85199999999997544,431.06599999999997406);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',101,0,'main',32,77,'compute',NULL,NULL,NULL,NULL,0,431.50299999999998591,431.56499999999999774,431.56499999999999774,432.29099999999999683);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',102,0,NULL,33,78,'sync',NULL,NULL,NULL,NULL,0,431.72500000000002275,431.72500000000002275,431.72500000000002275,432.71100000000001272);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',103,0,NULL,34,79,'unlock',NULL,NULL,NULL,NULL,0,432.83199999999999365,432.83199999999999365,432.83199999999999365,433.14199999999999589);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',104,0,NULL,35,80,'barrier',NULL,NULL,'listed',2,0,433.27899999999999634,433.27899999999999634,433.27899999999999634,434.17200000000002544);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',105,0,NULL,36,81,'abort',NULL,NULL,'listed',2,0,434.30200000000002092,434.30200000000002092,434.30200000000002092,434.77999999999997269);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',106,1,NULL,35,80,'barrier',NULL,NULL,'listed',2,0,429.91199999999997771,429.91199999999997771,429.91199999999997771,435.52400000000000088);
INSERT INTO ops VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',107,1,NULL,36,81,'abort',NULL,NULL,'listed',2,0,435.6419999999999959,435.6419999999999959,435.6419999999999959,435.78500000000002499);
INSERT INTO ops VALUES('a23a278e-982b-42da-b255-c89614922a07',0,0,'main',0,9,'fill',NULL,NULL,NULL,NULL,16,33414.815999999998893,33415.756999999997787,33415.756999999997787,33419.059999999997671);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',0,0,'main',0,32,'all_reduce','product',NULL,'world',4,8,7.0,7.0,7.0,54.585999999999998523);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',1,1,'main',0,32,'all_reduce','product',NULL,'world',4,8,7.0,7.0,7.0,54.585999999999998523);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',2,2,'main',0,32,'all_reduce','product',NULL,'world',4,8,7.0,7.0,7.0,54.585999999999998523);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',3,3,'main',0,32,'all_reduce','product',NULL,'world',4,8,7.0,7.0,7.0,54.585999999999998523);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',4,0,'main',1,33,'reduce',NULL,NULL,'listed',2,8,14.0,54.585999999999998523,54.585999999999998523,66.102000000000003866);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',5,1,'main',1,33,'reduce',NULL,NULL,'listed',2,8,14.0,54.585999999999998523,54.585999999999998523,66.102000000000003866);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',6,2,'main',1,33,'reduce',NULL,NULL,'listed',2,8,14.0,54.585999999999998523,54.585999999999998523,66.102000000000003866);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',7,3,'main',1,33,'reduce',NULL,NULL,'listed',2,8,14.0,54.585999999999998523,54.585999999999998523,66.102000000000003866);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',8,0,'main',2,34,'broadcast',NULL,NULL,'braces',2,8,21.0,66.102000000000003866,66.102000000000003866,78.980999999999994543);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',9,2,'main',2,34,'broadcast',NULL,NULL,'braces',2,8,21.0,66.102000000000003866,66.102000000000003866,78.980999999999994543);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',10,1,'main',2,34,'broadcast',NULL,NULL,'braces',2,8,21.0,66.102000000000003866,66.102000000000003866,78.980999999999994543);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',11,3,'main',2,34,'broadcast',NULL,NULL,'braces',2,8,21.0,66.102000000000003866,66.102000000000003866,78.980999999999994543);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',12,0,'main',3,35,'all_gather',NULL,NULL,'iota',2,8,28.0,78.980999999999994543,78.980999999999994543,99.974000000000003748);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',13,2,'main',3,35,'all_gather',NULL,NULL,'iota',2,8,28.0,78.980999999999994543,78.980999999999994543,99.974000000000003748);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',14,1,'main',3,35,'all_gather',NULL,NULL,'iota',2,8,28.0,78.980999999999994543,78.980999999999994543,99.974000000000003748);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',15,3,'main',3,35,'all_gather',NULL,NULL,'iota',2,8,28.0,78.980999999999994543,78.980999999999994543,99.974000000000003748);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',16,0,'main',4,36,'reduce_scatter',NULL,NULL,'mesh',2,8,35.0,99.974000000000003748,99.974000000000003748,111.48999999999999487);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',17,1,'main',4,36,'reduce_scatter',NULL,NULL,'mesh',2,8,35.0,99.974000000000003748,99.974000000000003748,111.48999999999999487);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',18,2,'main',4,36,'reduce_scatter',NULL,NULL,'mesh',2,8,35.0,99.974000000000003748,99.974000000000003748,111.48999999999999487);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',19,3,'main',4,36,'reduce_scatter',NULL,NULL,'mesh',2,8,35.0,99.974000000000003748,99.974000000000003748,111.48999999999999487);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',20,0,'main',5,37,'all_to_all',NULL,NULL,'column',2,8,44.079999999999998293,111.48999999999999487,111.48999999999999487,122.91400000000000147);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',21,2,'main',5,37,'all_to_all',NULL,NULL,'column',2,8,44.079999999999998293,111.48999999999999487,111.48999999999999487,122.91400000000000147);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',22,1,'main',5,37,'all_to_all',NULL,NULL,'column',2,8,44.079999999999998293,111.48999999999999487,111.48999999999999487,122.91400000000000147);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',23,3,'main',5,37,'all_to_all',NULL,NULL,'column',2,8,44.079999999999998293,111.48999999999999487,111.48999999999999487,122.91400000000000147);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',24,0,'main',6,38,'ragged_all_to_all',NULL,NULL,'row',2,8,53.159999999999996587,122.91400000000000147,122.91400000000000147,129.07400000000001227);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',25,1,'main',6,38,'ragged_all_to_all',NULL,NULL,'row',2,8,53.159999999999996587,122.91400000000000147,122.91400000000000147,129.07400000000001227);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',26,2,'main',6,38,'ragged_all_to_all',NULL,NULL,'row',2,8,53.159999999999996587,122.91400000000000147,122.91400000000000147,129.07400000000001227);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',27,3,'main',6,38,'ragged_all_to_all',NULL,NULL,'row',2,8,53.159999999999996587,122.91400000000000147,122.91400000000000147,129.07400000000001227);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',28,0,'main',7,46,'permute',NULL,NULL,'both',4,4,61.200000000000002843,129.07400000000001227,129.07400000000001227,139.37799999999998589);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',29,1,'main',7,46,'permute',NULL,NULL,'both',4,4,61.200000000000002843,129.07400000000001227,129.07400000000001227,139.37799999999998589);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',30,2,'main',7,46,'permute',NULL,NULL,'both',4,4,61.200000000000002843,129.07400000000001227,129.07400000000001227,139.37799999999998589);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',31,3,'main',7,46,'permute',NULL,NULL,'both',4,4,61.200000000000002843,129.07400000000001227,129.07400000000001227,139.37799999999998589);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',32,1,'main',8,47,'permute',NULL,NULL,'half',2,4,69.239999999999994884,139.37799999999998589,139.37799999999998589,149.68199999999998794);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',33,2,'main',8,47,'permute',NULL,NULL,'half',2,4,69.239999999999994884,139.37799999999998589,139.37799999999998589,149.68199999999998794);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',34,0,'main',8,47,'permute',NULL,NULL,'half',2,4,69.239999999999994884,139.37799999999998589,139.37799999999998589,149.68199999999998794);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',35,3,'main',8,47,'permute',NULL,NULL,'half',2,4,69.239999999999994884,139.37799999999998589,139.37799999999998589,149.68199999999998794);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',36,1,'main',10,50,'send',NULL,NULL,'listed',2,8,77.280000000000001136,149.68199999999998794,149.68199999999998794,149.68199999999998794);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',37,2,'main',10,50,'send',NULL,NULL,'listed',2,8,77.280000000000001136,149.68199999999998794,149.68199999999998794,149.68199999999998794);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',38,0,'main',10,50,'send',NULL,NULL,'listed',2,8,77.280000000000001136,149.68199999999998794,149.68199999999998794,155.84299999999998931);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',39,1,'main',11,51,'recv',NULL,NULL,'listed',2,8,77.280000000000001136,149.68199999999998794,149.68199999999998794,155.84299999999998931);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',40,0,'main',11,51,'recv',NULL,NULL,'listed',2,8,77.280000000000001136,149.68199999999998794,149.68199999999998794,155.84299999999998931);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',41,3,'main',10,50,'send',NULL,NULL,'listed',2,8,77.280000000000001136,149.68199999999998794,149.68199999999998794,155.84299999999998931);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',42,2,'main',11,51,'recv',NULL,NULL,'listed',2,8,77.280000000000001136,149.68199999999998794,149.68199999999998794,155.84299999999998931);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',43,3,'main',11,51,'recv',NULL,NULL,'listed',2,8,77.280000000000001136,149.68199999999998794,149.68199999999998794,155.84299999999998931);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',44,0,'main',13,52,'fill',NULL,'0',NULL,NULL,4,84.280000000000001138,155.84299999999998931,155.84299999999998931,156.74299999999999499);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',45,2,'main',13,52,'fill',NULL,'0',NULL,NULL,4,84.280000000000001138,155.84299999999998931,155.84299999999998931,156.74299999999999499);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',46,3,'main',13,52,'fill',NULL,'0',NULL,NULL,4,84.280000000000001138,155.84299999999998931,155.84299999999998931,156.74299999999999499);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',47,1,'main',13,52,'fill',NULL,'0',NULL,NULL,4,84.280000000000001138,155.84299999999998931,155.84299999999998931,157.64300000000000068);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',48,0,'main',13,52,'fill',NULL,'1',NULL,NULL,4,91.280000000000001136,156.74299999999999499,156.74299999999999499,157.64300000000000068);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',49,2,'main',13,52,'fill',NULL,'1',NULL,NULL,4,91.280000000000001136,156.74299999999999499,156.74299999999999499,157.64300000000000068);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',50,3,'main',13,52,'fill',NULL,'1',NULL,NULL,4,91.280000000000001136,156.74299999999999499,156.74299999999999499,157.64300000000000068);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',51,1,'main',13,52,'fill',NULL,'1',NULL,NULL,4,91.280000000000001136,157.64300000000000068,157.64300000000000068,159.44300000000001205);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',52,0,'main',15,55,'combine',NULL,'0',NULL,NULL,4,164.64300000000000067,164.64300000000000067,164.64300000000000067,165.54300000000000636);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',53,2,'main',15,55,'combine',NULL,'0',NULL,NULL,4,164.64300000000000067,164.64300000000000067,164.64300000000000067,165.54300000000000636);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',54,3,'main',15,55,'combine',NULL,'0',NULL,NULL,4,164.64300000000000067,164.64300000000000067,164.64300000000000067,165.54300000000000636);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',55,1,'main',15,55,'combine',NULL,'0',NULL,NULL,4,166.44300000000001205,166.44300000000001205,166.44300000000001205,168.24299999999999499);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',56,0,'main',15,55,'combine',NULL,'1',NULL,NULL,4,172.54300000000000637,172.54300000000000637,172.54300000000000637,173.44300000000001204);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',57,2,'main',15,55,'combine',NULL,'1',NULL,NULL,4,172.54300000000000637,172.54300000000000637,172.54300000000000637,173.44300000000001204);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',58,3,'main',15,55,'combine',NULL,'1',NULL,NULL,4,172.54300000000000637,172.54300000000000637,172.54300000000000637,173.44300000000001204);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',59,1,'main',15,55,'combine',NULL,'1',NULL,NULL,4,175.24299999999999499,175.24299999999999499,175.24299999999999499,177.04300000000000636);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',60,0,'main',16,56,'replica_id',NULL,NULL,NULL,NULL,4,180.44300000000001205,180.44300000000001205,180.44300000000001205,181.34299999999998931);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',61,2,'main',16,56,'replica_id',NULL,NULL,NULL,NULL,4,180.44300000000001205,180.44300000000001205,180.44300000000001205,181.34299999999998931);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',62,3,'main',16,56,'replica_id',NULL,NULL,NULL,NULL,4,180.44300000000001205,180.44300000000001205,180.44300000000001205,181.34299999999998931);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',63,1,'main',16,56,'replica_id',NULL,NULL,NULL,NULL,4,184.04300000000000637,184.04300000000000637,184.04300000000000637,185.84299999999998931);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',64,0,'main',17,57,'partition_id',NULL,NULL,NULL,NULL,4,187.44300000000001204,187.44300000000001204,187.44300000000001204,188.34299999999998931);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',65,2,'main',17,57,'partition_id',NULL,NULL,NULL,NULL,4,187.44300000000001204,187.44300000000001204,187.44300000000001204,188.34299999999998931);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',66,3,'main',17,57,'partition_id',NULL,NULL,NULL,NULL,4,187.44300000000001204,187.44300000000001204,187.44300000000001204,188.34299999999998931);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',67,1,'main',17,57,'partition_id',NULL,NULL,NULL,NULL,4,191.04300000000000636,191.04300000000000636,191.04300000000000636,192.84299999999998932);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',68,0,'main',19,60,'fill',NULL,NULL,NULL,NULL,4,195.34299999999998931,195.34299999999998931,195.34299999999998931,196.242999999999995);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',69,2,'main',19,60,'fill',NULL,NULL,NULL,NULL,4,195.34299999999998931,195.34299999999998931,195.34299999999998931,196.242999999999995);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',70,3,'main',20,60,'fill',NULL,NULL,NULL,NULL,4,195.34299999999998931,195.34299999999998931,195.34299999999998931,196.242999999999995);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',71,1,'main',20,60,'fill',NULL,NULL,NULL,NULL,4,199.8429999999999893,199.8429999999999893,199.8429999999999893,201.64300000000000068);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',72,0,'side',21,61,'async_start',NULL,NULL,NULL,NULL,0,202.34299999999998931,202.34299999999998931,202.34299999999998931,202.34299999999998931);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',73,2,'side',21,61,'async_start',NULL,NULL,NULL,NULL,0,202.34299999999998931,202.34299999999998931,202.34299999999998931,202.34299999999998931);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',74,3,'side',21,61,'async_start',NULL,NULL,NULL,NULL,0,202.34299999999998931,202.34299999999998931,202.34299999999998931,202.34299999999998931);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',75,1,'side',21,61,'async_start',NULL,NULL,NULL,NULL,0,206.8429999999999893,206.8429999999999893,206.8429999999999893,206.8429999999999893);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',76,0,'main',23,62,'compute',NULL,NULL,NULL,NULL,0,216.3429999999999893,216.3429999999999893,216.3429999999999893,220.45699999999999363);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',77,2,'main',23,62,'compute',NULL,NULL,NULL,NULL,0,216.3429999999999893,216.3429999999999893,216.3429999999999893,220.61600000000001387);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',78,3,'main',23,62,'compute',NULL,NULL,NULL,NULL,0,216.3429999999999893,216.3429999999999893,216.3429999999999893,220.74299999999999499);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',79,1,'main',23,62,'compute',NULL,NULL,NULL,NULL,0,220.84299999999998931,220.84299999999998931,220.84299999999998931,229.30600000000001159);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',80,0,'side',22,61,'all_reduce',NULL,NULL,'world',4,4,209.34299999999998931,209.34299999999998931,213.84299999999998931,261.42599999999998772);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',81,1,'side',22,61,'all_reduce',NULL,NULL,'world',4,4,213.84299999999998931,213.84299999999998931,213.84299999999998931,261.42599999999998772);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',82,2,'side',22,61,'all_reduce',NULL,NULL,'world',4,4,209.34299999999998931,209.34299999999998931,213.84299999999998931,261.42599999999998772);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',83,3,'side',22,61,'all_reduce',NULL,NULL,'world',4,4,209.34299999999998931,209.34299999999998931,213.84299999999998931,261.42599999999998772);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',84,0,'main',24,63,'async_done',NULL,NULL,NULL,NULL,0,223.34299999999998932,223.34299999999998932,261.42599999999998772,261.42599999999998772);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',85,1,'main',24,63,'async_done',NULL,NULL,NULL,NULL,0,227.8429999999999893,229.30600000000001159,261.42599999999998772,261.42599999999998772);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',86,2,'main',24,63,'async_done',NULL,NULL,NULL,NULL,0,223.34299999999998932,223.34299999999998932,261.42599999999998772,261.42599999999998772);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',87,3,'main',24,63,'async_done',NULL,NULL,NULL,NULL,0,223.34299999999998932,223.34299999999998932,261.42599999999998772,261.42599999999998772);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',88,0,'side',27,68,'wait',NULL,NULL,NULL,NULL,0,230.34299999999998931,261.42599999999998772,261.42599999999998772,261.42599999999998772);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',89,1,'main',29,69,'wait',NULL,NULL,NULL,NULL,0,234.84299999999998932,261.42599999999998772,261.42599999999998772,261.42599999999998772);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',90,2,'main',29,69,'wait',NULL,NULL,NULL,NULL,0,230.34299999999998931,261.42599999999998772,261.42599999999998772,261.42599999999998772);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',91,3,'main',29,69,'wait',NULL,NULL,NULL,NULL,0,230.34299999999998931,261.42599999999998772,261.42599999999998772,261.42599999999998772);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',92,1,NULL,30,75,'acquire',NULL,NULL,'listed',2,0,261.42599999999998772,261.42599999999998772,261.42599999999998772,261.42599999999998772);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',93,1,NULL,31,76,'lock',NULL,NULL,NULL,NULL,0,261.42599999999998772,261.42599999999998772,261.42599999999998772,261.42599999999998772);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',94,0,'side',28,68,'copy',NULL,NULL,NULL,NULL,8,237.3429999999999893,261.42599999999998772,261.42599999999998772,262.32600000000002183);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',95,0,'main',29,69,'wait',NULL,NULL,NULL,NULL,0,244.3429999999999893,261.42599999999998772,262.32600000000002183,262.32600000000002183);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',96,0,NULL,30,75,'acquire',NULL,NULL,'listed',2,0,262.32600000000002183,262.32600000000002183,262.32600000000002183,262.32600000000002183);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',97,1,'main',32,77,'compute',NULL,NULL,NULL,NULL,0,268.42599999999998772,268.42599999999998772,268.42599999999998772,278.33100000000001728);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',98,1,NULL,33,78,'sync',NULL,NULL,NULL,NULL,0,268.42599999999998772,268.42599999999998772,268.42599999999998772,278.33100000000001728);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',99,1,NULL,34,79,'unlock',NULL,NULL,NULL,NULL,0,278.33100000000001728,278.33100000000001728,278.33100000000001728,278.33100000000001728);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',100,0,NULL,31,76,'lock',NULL,NULL,NULL,NULL,0,262.32600000000002183,262.32600000000002183,262.32600000000002183,278.33100000000001728);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',101,0,'main',32,77,'compute',NULL,NULL,NULL,NULL,0,285.33100000000001726,285.33100000000001726,285.33100000000001726,290.32200000000000271);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',102,0,NULL,33,78,'sync',NULL,NULL,NULL,NULL,0,285.33100000000001726,285.33100000000001726,285.33100000000001726,290.32200000000000271);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',103,0,NULL,34,79,'unlock',NULL,NULL,NULL,NULL,0,290.32200000000000271,290.32200000000000271,290.32200000000000271,290.32200000000000271);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',104,0,NULL,35,80,'barrier',NULL,NULL,'listed',2,0,290.32200000000000271,290.32200000000000271,290.32200000000000271,290.32200000000000271);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',105,0,NULL,36,81,'abort',NULL,NULL,'listed',2,0,290.32200000000000271,290.32200000000000271,290.32200000000000271,290.32200000000000271);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',106,1,NULL,35,80,'barrier',NULL,NULL,'listed',2,0,278.33100000000001728,278.33100000000001728,278.33100000000001728,290.32200000000000271);
INSERT INTO ops VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',107,1,NULL,36,81,'abort',NULL,NULL,'listed',2,0,290.32200000000000271,290.32200000000000271,290.32200000000000271,290.32200000000000271);
INSERT INTO ops VALUES('fb86a9c2-67be-4336-b539-d54d74e42280',0,0,NULL,4,9,'sleep',NULL,NULL,NULL,NULL,0,36.392000000000003013,36.392000000000003013,36.392000000000003013,38.697000000000002727);
INSERT INTO ops VALUES('fb86a9c2-67be-4336-b539-d54d74e42280',1,0,NULL,0,6,'lock',NULL,NULL,NULL,NULL,0,44.81700000000000017,44.81700000000000017,44.81700000000000017,45.286000000000001365);
INSERT INTO ops VALUES('fb86a9c2-67be-4336-b539-d54d74e42280',2,0,NULL,5,9,'lock',NULL,NULL,NULL,NULL,0,46.96500000000000341,46.96500000000000341,46.96500000000000341,47.174999999999997156);
CREATE TABLE contents (
  digest TEXT PRIMARY KEY, -- XXH3-128 of the type and bytes
  stride INTEGER NOT NULL, -- `elements` has those at 0, stride, 2 * stride...
  elements BLOB NOT NULL,
  stretch_length INTEGER,
  stretches BLOB -- if stride > 1, for each stretch: u64 digest, f64 sum, f64 sum of magnitudes
) STRICT;
INSERT INTO contents VALUES('98876191668e4df56556e45f812e1d32',1,X'0100000001000000',NULL,NULL);
INSERT INTO contents VALUES('2c32a4c87aa6136123992e48b0e2eeb1',1,X'0200000002000000',NULL,NULL);
INSERT INTO contents VALUES('c512d59e6ecc6e95ed92612323d42f8c',1,X'0300000003000000',NULL,NULL);
INSERT INTO contents VALUES('9706ff67073abde4f8d5a17a33f80bb4',1,X'0400000004000000',NULL,NULL);
INSERT INTO contents VALUES('83eeefa48d6adc42c1f93242a8fc734c',1,X'0000000000000000010000000000000001000000000000000100000000000000',NULL,NULL);
INSERT INTO contents VALUES('82f5a3d7f5a070e179321c290028391c',1,X'00000000000000000000000000000000',NULL,NULL);
INSERT INTO contents VALUES('ff7fa1dd01a30c83be147989ae3c956b',1,X'01000000000000000100000000000000',NULL,NULL);
INSERT INTO contents VALUES('dfc652753306699bef0670f53a6133ea',1,X'180000001800000000000000000000000300000003000000010000000300000001000000010000000300000001000000020000000400000000000000020000000200000007000000080000000a0000000100000001000000000000000000000000000000000000000000000000000000',NULL,NULL);
INSERT INTO contents VALUES('df9eef76c66c81432ca150d8dc27de01',1,X'18000000180000000200000002000000040000000400000002000000040000000100000002000000040000000100000002000000010000000000000001000000010000000700000008000000140000000000000000000000000000000000000000000000000000000000000000000000',NULL,NULL);
INSERT INTO contents VALUES('6c27a383f24a57cee47d95337d473648',1,X'180000001800000000000000000000000300000003000000010000000300000003000000010000000300000003000000040000000200000002000000040000000400000007000000080000000a0000000000000000000000000000000000000000000000000000000000000000000000',NULL,NULL);
INSERT INTO contents VALUES('551c5c205a9975af7394f6828f96e27b',1,X'18000000180000000400000004000000040000000400000002000000040000000300000002000000040000000300000004000000030000000100000003000000030000000700000008000000140000000000000000000000000000000000000000000000000000000000000000000000',NULL,NULL);
INSERT INTO contents VALUES('a13fd44c7881838d4fe8a8d65cc3eb0d',1,X'1a3e803e',NULL,NULL);
INSERT INTO contents VALUES('1ad84748c73e77148bce6826981d53ef',1,X'00000000ffffffff',NULL,NULL);
INSERT INTO contents VALUES('633b747ea89d3f85abc0d42eb9e9dc43',1,X'0000000000000000',NULL,NULL);
INSERT INTO contents VALUES('57f07485dd48c7421c7fbfa458315988',1,X'0000000001000000',NULL,NULL);
INSERT INTO contents VALUES('b00afd5f882e93465d5691939a6ebfc0',1,X'0100000000000000',NULL,NULL);
INSERT INTO contents VALUES('37d6f1ddc83d5735292031a52b1785d3',1,X'0100000001000000',NULL,NULL);
INSERT INTO contents VALUES('26b9144dae42950f30d1bd89372db36a',4097,X'00000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000',16385,X'e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840341d7e6602b149da000000002000e840000000002000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e84098fd42e7b8997a9600000000c0e8e74000000000c0e8e740');
INSERT INTO contents VALUES('2426b387c0e3a16d3d6dfc9c601c298c',4097,X'00000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000000000000000084000000000000000000000000000000840000000000000000000000000000008400000000000000000',16385,X'e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e8408b38099daaaa5c07000000004000e840000000004000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e840e90f0f4fcd9591f7000000006000e840000000006000e84098fd42e7b8997a9600000000c0e8e74000000000c0e8e740');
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
INSERT INTO buffers VALUES('4eb8f3c3-a5ab-4c2b-b92f-98975a6b1e6c','large',0,'c128',1048577,'26b9144dae42950f30d1bd89372db36a',1.0,3.0,3145729.0,8.8817841970012523233e-16,'3+0j, ...');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','counter',0,'i32',2,'1ad84748c73e77148bce6826981d53ef',-1.0,0.0,-1.0,0.0,'0, -1');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','counter',1,'i32',2,'1ad84748c73e77148bce6826981d53ef',-1.0,0.0,-1.0,0.0,'0, -1');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','counter',2,'i32',2,'1ad84748c73e77148bce6826981d53ef',-1.0,0.0,-1.0,0.0,'0, -1');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','counter',3,'i32',2,'1ad84748c73e77148bce6826981d53ef',-1.0,0.0,-1.0,0.0,'0, -1');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','ids',0,'u32',2,'633b747ea89d3f85abc0d42eb9e9dc43',0.0,0.0,0.0,0.0,'0, 0');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','ids',1,'u32',2,'57f07485dd48c7421c7fbfa458315988',0.0,1.0,1.0,0.0,'0, 1');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','ids',2,'u32',2,'b00afd5f882e93465d5691939a6ebfc0',0.0,1.0,1.0,0.0,'1, 0');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','ids',3,'u32',2,'37d6f1ddc83d5735292031a52b1785d3',1.0,1.0,2.0,0.0,'1, 1');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','loss',0,'bf16',2,'a13fd44c7881838d4fe8a8d65cc3eb0d',0.150390625,0.25,0.400390625,0.023437500000000888178,'0.150390625, 0.25');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','loss',1,'bf16',2,'a13fd44c7881838d4fe8a8d65cc3eb0d',0.150390625,0.25,0.400390625,0.023437500000000888178,'0.150390625, 0.25');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','loss',2,'bf16',2,'a13fd44c7881838d4fe8a8d65cc3eb0d',0.150390625,0.25,0.400390625,0.023437500000000888178,'0.150390625, 0.25');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','loss',3,'bf16',2,'a13fd44c7881838d4fe8a8d65cc3eb0d',0.150390625,0.25,0.400390625,0.023437500000000888178,'0.150390625, 0.25');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','own',0,'i32',2,'98876191668e4df56556e45f812e1d32',1.0,1.0,2.0,0.0,'1, 1');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','own',1,'i32',2,'2c32a4c87aa6136123992e48b0e2eeb1',2.0,2.0,4.0,0.0,'2, 2');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','own',2,'i32',2,'c512d59e6ecc6e95ed92612323d42f8c',3.0,3.0,6.0,0.0,'3, 3');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','own',3,'i32',2,'9706ff67073abde4f8d5a17a33f80bb4',4.0,4.0,8.0,0.0,'4, 4');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','result',0,'i32',28,'dfc652753306699bef0670f53a6133ea',0.0,24.0,101.0,0.0,'24, 24, 0, 0, 3, 3, 1, 3, ...');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','result',1,'i32',28,'df9eef76c66c81432ca150d8dc27de01',0.0,24.0,114.0,0.0,'24, 24, 2, 2, 4, 4, 2, 4, ...');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','result',2,'i32',28,'6c27a383f24a57cee47d95337d473648',0.0,24.0,109.0,0.0,'24, 24, 0, 0, 3, 3, 1, 3, ...');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','result',3,'i32',28,'551c5c205a9975af7394f6828f96e27b',0.0,24.0,131.0,0.0,'24, 24, 4, 4, 4, 4, 2, 4, ...');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','slot',0,'i64',2,'82f5a3d7f5a070e179321c290028391c',0.0,0.0,0.0,0.0,'0, 0');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','slot',1,'i64',2,'ff7fa1dd01a30c83be147989ae3c956b',1.0,1.0,2.0,0.0,'1, 1');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','slot',2,'i64',2,'82f5a3d7f5a070e179321c290028391c',0.0,0.0,0.0,0.0,'0, 0');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','slot',3,'i64',2,'ff7fa1dd01a30c83be147989ae3c956b',1.0,1.0,2.0,0.0,'1, 1');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','table',0,'i64',4,'83eeefa48d6adc42c1f93242a8fc734c',0.0,1.0,3.0,0.0,'0, 1, 1, 1');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','table',1,'i64',4,'83eeefa48d6adc42c1f93242a8fc734c',0.0,1.0,3.0,0.0,'0, 1, 1, 1');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','table',2,'i64',4,'83eeefa48d6adc42c1f93242a8fc734c',0.0,1.0,3.0,0.0,'0, 1, 1, 1');
INSERT INTO buffers VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5','table',3,'i64',4,'83eeefa48d6adc42c1f93242a8fc734c',0.0,1.0,3.0,0.0,'0, 1, 1, 1');
INSERT INTO buffers VALUES('a23a278e-982b-42da-b255-c89614922a07','large',0,'c128',1048577,'2426b387c0e3a16d3d6dfc9c601c298c',2.0,3.0,3145730.0,8.8817841970012523233e-16,'3+0j, ...');
INSERT INTO buffers VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c','counter',0,'i32',2,'1ad84748c73e77148bce6826981d53ef',-1.0,0.0,-1.0,0.0,'0, -1');
INSERT INTO buffers VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c','counter',1,'i32',2,'1ad84748c73e77148bce6826981d53ef',-1.0,0.0,-1.0,0.0,'0, -1');
INSERT INTO buffers VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c','counter',2,'i32',2,'1ad84748c73e77148bce6826981d53ef',-1.0,0.0,-1.0,0.0,'0, -1');
INSERT INTO buffers VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c','counter',3,'i32',2,'1ad84748c73e77148bce6826981d53ef',-1.0,0.0,-1.0,0.0,'0, -1');
INSERT INTO buffers VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c','ids',0,'u32',2,'633b747ea89d3f85abc0d42eb9e9dc43',0.0,0.0,0.0,0.0,'0, 0');
INSERT INTO buffers VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c','ids',1,'u32',2,'57f07485dd48c7421c7fbfa458315988',0.0,1.0,1.0,0.0,'0, 1');
INSERT INTO buffers VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c','ids',2,'u32',2,'b00afd5f882e93465d5691939a6ebfc0',0.0,1.0,1.0,0.0,'1, 0');
INSERT INTO buffers VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c','ids',3,'u32',2,'37d6f1ddc83d5735292031a52b1785d3',1.0,1.0,2.0,0.0,'1, 1');
INSERT INTO buffers VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c','slot',0,'i64',2,'82f5a3d7f5a070e179321c290028391c',0.0,0.0,0.0,0.0,'0, 0');
INSERT INTO buffers VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c','slot',1,'i64',2,'ff7fa1dd01a30c83be147989ae3c956b',1.0,1.0,2.0,0.0,'1, 1');
INSERT INTO buffers VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c','slot',2,'i64',2,'82f5a3d7f5a070e179321c290028391c',0.0,0.0,0.0,0.0,'0, 0');
INSERT INTO buffers VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c','slot',3,'i64',2,'ff7fa1dd01a30c83be147989ae3c956b',1.0,1.0,2.0,0.0,'1, 1');
INSERT INTO buffers VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c','table',0,'i64',4,'83eeefa48d6adc42c1f93242a8fc734c',0.0,1.0,3.0,0.0,'0, 1, 1, 1');
INSERT INTO buffers VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c','table',1,'i64',4,'83eeefa48d6adc42c1f93242a8fc734c',0.0,1.0,3.0,0.0,'0, 1, 1, 1');
INSERT INTO buffers VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c','table',2,'i64',4,'83eeefa48d6adc42c1f93242a8fc734c',0.0,1.0,3.0,0.0,'0, 1, 1, 1');
INSERT INTO buffers VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c','table',3,'i64',4,'83eeefa48d6adc42c1f93242a8fc734c',0.0,1.0,3.0,0.0,'0, 1, 1, 1');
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
INSERT INTO findings VALUES('a23a278e-982b-42da-b255-c89614922a07',0,'wrong_value','0','0',11,replace('large[70000] on device 0 is 2+0j, expected 1\n  wrong: 1 of 1 elements, on device 0','\n',char(10)));
INSERT INTO findings VALUES('fb86a9c2-67be-4336-b539-d54d74e42280',0,'deadlock','0','0',6,replace('wait cycle: device 0 host of early -> device 0 host of late -> device 0 host of early\n  device 0, host of early: lock (line 6) waits for mutex b, held on device 0\n  device 0, host of late: lock (line 9) waits for mutex a, held on device 0\n  hint: while holding a mutex, neither take it again nor wait for those who need it\n  verdict: hangs in this order of the hosts, whatever is assumed','\n',char(10)));
CREATE TABLE expectations (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  sequence INTEGER NOT NULL,
  subject TEXT NOT NULL,
  verdict TEXT NOT NULL CHECK (verdict IN ('passed', 'failed', 'not checked')),
  detail TEXT NOT NULL,
  PRIMARY KEY (run_id, sequence)
) STRICT, WITHOUT ROWID;
INSERT INTO expectations VALUES('44142005-a0d3-4404-838d-b6f57ac7c60e',0,'outcome','passed','completed');
INSERT INTO expectations VALUES('44142005-a0d3-4404-838d-b6f57ac7c60e',1,'findings','passed','none');
INSERT INTO expectations VALUES('4eb8f3c3-a5ab-4c2b-b92f-98975a6b1e6c',0,'buffer large[70000:70001]','passed','1 element');
INSERT INTO expectations VALUES('4eb8f3c3-a5ab-4c2b-b92f-98975a6b1e6c',1,'outcome','passed','completed');
INSERT INTO expectations VALUES('4eb8f3c3-a5ab-4c2b-b92f-98975a6b1e6c',2,'findings','passed','none');
INSERT INTO expectations VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',0,'buffer own','passed','8 elements');
INSERT INTO expectations VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',1,'buffer counter','passed','8 elements');
INSERT INTO expectations VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',2,'buffer ids','passed','8 elements');
INSERT INTO expectations VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',3,'buffer loss','passed','8 elements');
INSERT INTO expectations VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',4,'buffer result[:20]','passed','80 elements');
INSERT INTO expectations VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',5,'buffer result[20:22]','passed','2 elements');
INSERT INTO expectations VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',6,'buffer result[20:22]','passed','6 elements');
INSERT INTO expectations VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',7,'outcome','passed','completed');
INSERT INTO expectations VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',8,'findings','passed','none');
INSERT INTO expectations VALUES('7dc329ff-ad1e-483e-9f58-4e5a81d131c5',9,'time','not checked','the host''s clock says nothing about GPUs');
INSERT INTO expectations VALUES('a23a278e-982b-42da-b255-c89614922a07',0,'buffer large[70000:70001]','failed','large[70000] on device 0 is 2+0j, expected 1');
INSERT INTO expectations VALUES('a23a278e-982b-42da-b255-c89614922a07',1,'outcome','passed','completed');
INSERT INTO expectations VALUES('a23a278e-982b-42da-b255-c89614922a07',2,'findings','failed','wrong_value, expected none');
INSERT INTO expectations VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',0,'buffer own','not checked','this backend holds no values for it');
INSERT INTO expectations VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',1,'buffer counter','passed','8 elements');
INSERT INTO expectations VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',2,'buffer ids','passed','8 elements');
INSERT INTO expectations VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',3,'buffer loss','not checked','this backend holds no values for it');
INSERT INTO expectations VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',4,'buffer result[:20]','not checked','this backend holds no values for it');
INSERT INTO expectations VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',5,'buffer result[20:22]','not checked','this backend holds no values for it');
INSERT INTO expectations VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',6,'buffer result[20:22]','not checked','this backend holds no values for it');
INSERT INTO expectations VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',7,'outcome','passed','completed');
INSERT INTO expectations VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',8,'findings','passed','none');
INSERT INTO expectations VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',9,'time','passed','283.3 us');
INSERT INTO expectations VALUES('fb86a9c2-67be-4336-b539-d54d74e42280',0,'outcome','failed','deadlock, expected completed');
CREATE TABLE time_splits (
  run_id TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
  compute_us REAL NOT NULL,
  communication_us REAL NOT NULL, -- that no kernel hid
  waiting_us REAL NOT NULL,
  devices_sample TEXT -- which rows `device_splits` keeps, if not all
) STRICT, WITHOUT ROWID;
INSERT INTO time_splits VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',17.13650000000000162,191.11349999999998772,75.07200000000000273,NULL);
CREATE TABLE device_splits (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  device INTEGER NOT NULL,
  compute_us REAL NOT NULL,
  communication_us REAL NOT NULL,
  waiting_us REAL NOT NULL,
  PRIMARY KEY (run_id, device)
) STRICT, WITHOUT ROWID;
INSERT INTO device_splits VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',0,16.304999999999999715,192.31200000000001182,74.704999999999998293);
INSERT INTO device_splits VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',1,30.967999999999999971,187.96299999999999386,64.391000000000005341);
INSERT INTO device_splits VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',2,10.573000000000000398,192.15299999999999158,80.596000000000003636);
INSERT INTO device_splits VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',3,10.699999999999999289,192.02600000000001046,80.596000000000003636);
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
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',0,0,NULL,1,'communication',1,7.0,47.585999999999998521);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',1,1,NULL,0,'communication',1,54.585999999999998523,11.516000000000000014);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',2,2,NULL,0,'communication',1,66.102000000000003866,12.878999999999999559);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',3,3,NULL,0,'communication',1,78.980999999999994543,20.992999999999998549);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',4,4,NULL,0,'communication',1,99.974000000000003748,11.516000000000000014);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',5,5,NULL,0,'communication',1,111.48999999999999487,11.423999999999999488);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',6,6,NULL,0,'communication',1,122.91400000000000147,6.1600000000000001421);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',7,7,NULL,0,'communication',1,129.07400000000001227,10.30400000000000027);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',8,8,NULL,0,'communication',1,139.37799999999998589,10.30400000000000027);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',9,10,NULL,0,'communication',1,149.68199999999998794,6.1609999999999995878);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',10,13,'0',1,'compute',1,155.84299999999998931,1.8000000000000000444);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',11,13,'1',1,'compute',1,157.64300000000000068,1.8000000000000000444);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',12,15,'0',1,'host',1,159.44300000000001205,7.0);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',13,15,'0',1,'compute',1,166.44300000000001205,1.8000000000000000444);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',14,15,'1',1,'host',1,168.24299999999999499,7.0);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',15,15,'1',1,'compute',1,175.24299999999999499,1.8000000000000000444);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',16,17,NULL,1,'host',1,177.04300000000000636,14.0);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',17,17,NULL,1,'compute',1,191.04300000000000636,1.8000000000000000444);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',18,22,NULL,1,'host',1,192.84299999999998932,21.0);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',19,22,NULL,1,'communication',1,213.84299999999998931,47.582999999999998409);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',20,32,NULL,1,'host',1,261.42599999999998772,7.0);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',21,32,NULL,1,'compute',1,268.42599999999998772,9.9049999999999993605);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',22,32,NULL,0,'host',1,278.33100000000001728,7.0);
INSERT INTO critical_path VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',23,32,NULL,0,'compute',1,285.33100000000001726,4.9909999999999996589);
CREATE TABLE links (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  sequence INTEGER NOT NULL,
  link TEXT NOT NULL,
  bytes REAL NOT NULL,
  utilisation_percent REAL NOT NULL, -- of the run, for which it would be needed at its full rate
  shared_us REAL NOT NULL, -- how long more was asked of it than it could carry
  PRIMARY KEY (run_id, sequence)
) STRICT, WITHOUT ROWID;
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',0,'leaf 0 spine in',54.0,0.0018564531733293776396,0.0040000000000000000832);
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',1,'leaf 0 spine out',46.0,0.0015814230735768774332,0.0020000000000000000416);
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',2,'node 0 nic 1 out',25.0,0.0011459587489687514741,0.0);
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',3,'node 0 nic 1 in',25.0,0.0011459587489687514741,0.0);
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',4,'node 1 nic 0 out',25.0,0.0011459587489687514741,0.0);
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',5,'node 1 nic 0 in',25.0,0.0011459587489687514741,0.0);
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',6,'leaf 1 spine out',54.0,0.00061881772444312584374,0.0);
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',7,'leaf 1 spine in',46.0,0.00052714102452562573881,0.0);
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',8,'node 0 nic 0 in',29.0,0.0003323280372009379752,0.0);
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',9,'node 1 nic 1 out',29.0,0.0003323280372009379752,0.0);
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',10,'node 0 nic 0 out',21.0,0.00024065133728343781607,0.0);
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',11,'node 1 nic 1 in',21.0,0.00024065133728343781607,0.0);
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',12,'device 1 nvlink in',37.0,8.4253844537083191872e-05,0.0);
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',13,'device 1 nvlink out',25.0,5.6928273335867023369e-05,0.0);
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',14,'device 0 nvlink out',37.0,4.2126922268541595936e-05,0.0);
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',15,'device 2 nvlink out',37.0,4.2126922268541595936e-05,0.0);
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',16,'device 3 nvlink in',37.0,4.2126922268541595936e-05,0.0);
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',17,'device 0 nvlink in',25.0,2.8464136667933511684e-05,0.0);
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',18,'device 2 nvlink in',25.0,2.8464136667933511684e-05,0.0);
INSERT INTO links VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',19,'device 3 nvlink out',25.0,2.8464136667933511684e-05,0.0);
CREATE TABLE algorithms (
  run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
  sequence INTEGER NOT NULL,
  thunk INTEGER NOT NULL,
  algorithm TEXT NOT NULL,
  protocol TEXT,
  transfers INTEGER NOT NULL, -- a collective counts once, whatever its ranks
  PRIMARY KEY (run_id, sequence)
) STRICT, WITHOUT ROWID;
INSERT INTO algorithms VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',0,0,'ring','simple',1);
INSERT INTO algorithms VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',1,1,'ring','simple',2);
INSERT INTO algorithms VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',2,2,'ring','simple',2);
INSERT INTO algorithms VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',3,3,'ring','simple',2);
INSERT INTO algorithms VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',4,4,'ring','simple',2);
INSERT INTO algorithms VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',5,5,'direct','simple',2);
INSERT INTO algorithms VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',6,6,'direct','simple',2);
INSERT INTO algorithms VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',7,7,'direct','simple',1);
INSERT INTO algorithms VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',8,8,'direct','simple',2);
INSERT INTO algorithms VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',9,10,'direct','simple',4);
INSERT INTO algorithms VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',10,11,'direct','simple',4);
INSERT INTO algorithms VALUES('e146b032-8aff-48fc-8784-f28ddf8f250c',11,22,'ring','simple',1);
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
INSERT INTO measurements VALUES('02417429-c3f2-4423-82bc-52ebd0affe71','{"bytes":8000000,"devices":2,"op":"sum","type":"f32"}',8000000,80.0,80.0,125.0,0,20,NULL,NULL,'5f1a53f33c318ef219567bdeb8582600');
INSERT INTO measurements VALUES('1cd96000-d21c-4c52-8606-24a592746b59','{"bytes":1024,"devices":2,"op":"sum","type":"f32"}',1024,0.050000000000000002775,0.050000000000000002775,25.600000000000001421,0,20,NULL,NULL,'05d45aed2b6f8d26e513fd9ce53a4bfc');
INSERT INTO measurements VALUES('44142005-a0d3-4404-838d-b6f57ac7c60e','{"bytes":1024,"devices":2,"op":"sum","type":"f32"}',1024,0.061835748792270536777,0.061835748792270536777,16.55999999999999872,NULL,20,'ring','simple',NULL);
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
COMMIT;
