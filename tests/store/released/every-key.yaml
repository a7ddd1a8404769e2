# Format 1 as it was released, with every kind of thunk and every key but the top-level `thunks`,
# which large.yaml has. Every later release must run it. Do not edit it.
scenario: 1
name: every key
description: Each device of a two-by-two grid does a little of everything.
params: {side: 2, gpus: side * side, turns: 2}
devices: {replicas: side, partitions: side, assignment: [[0, 1], [2, 3]]}
processes: 2
machine: machine.yaml
acquire: prepare
cliques:
  listed: [[0, 1], [2, 3]]
  braces: "{{0,2},{1,3}}"
  iota: "[side,side]<=[side,side]T(1,0)"
  mesh: "mesh['data'=2,'model'=2] {'model'}"
  column: {groups: [[0, 1]], mode: cross_replica}
  row: {mode: cross_partition}
  both: {mode: cross_replica_and_partition}
  half: {groups: [[0, 3], [1, 2]], mode: flattened_id, id: 0, split_from: world}
buffers:
  own: &pair {type: i32, count: 2, init: device + 1}
  table: {type: i64, count: 4, init: [0, 1, 1, 1]}
  slot: {type: i64, count: 2, init: [[0, 0], [1, 1], [0, 0], [1, 1]]}
  result: {<<: *pair, count: 28, init: 0}
  loss: {type: bf16, count: 2, init: 0.1 * (device + i)}
  counter: {type: i32, count: 2, init: [turns, -1]}
  ids: {type: u32, count: 2}
programs:
  - name: step
    exclusive_lock: true
    thunks:
      - all_reduce: {in: own, out: "result[0:2]", op: prod, name: product, label: first}
      - reduce: {clique: listed, in: own, out: "result[2:4]", op: max, root: 1}
      - broadcast: {clique: braces, in: own, out: "result[4:6]", root: ranks - 1}
      - all_gather: {clique: iota, in: "own[:1]", out: "result[6:8]"}
      - reduce_scatter: {clique: mesh, in: own, out: "result[8:9]", op: min}
      - all_to_all: {clique: column, in: own, out: "result[9:11]"}
      - ragged_all_to_all:
          clique: row
          in: own
          out: "result[11:13]"
          input_offsets: "table[:2]"
          send_sizes: "table[2:]"
          output_offsets: slot
          recv_sizes: "table[2:]"
      - permute: {clique: both, in: "own[:1]", out: "result[13:14]", to: (rank + 1) % ranks}
      - permute: {clique: half, in: "own[:1]", out: "result[14:15]", pairs: [[0, 1]]}
      - group:
          do:
            - send: {clique: listed, in: own, peer: 1 - rank}
            - recv: {clique: listed, out: "result[15:17]", peer: 1 - rank}
      - repeat: {times: turns, as: turn, do: [fill: {out: "result[17+turn:18+turn]", value: turn + 7}]}
      - while:
          buffer: "counter[:1]"
          do: [combine: {in: "counter[1:]", out: "counter[:1]", op: sum}]
      - replica_id: {out: "ids[:1]"}
      - partition_id: {out: "ids[1:]"}
      - conditional:
          buffer: "ids[1:]"
          branches: [[fill: {out: "result[19:20]", value: 10}], [fill: {out: "result[19:20]", value: 20}]]
      - async_start: {as: mean, stream: side, do: [all_reduce: {in: loss, op: avg}]}
      - compute: {flops: 1e9, bytes: 1MB, in: [own], out: ["result[27:]"]}
      - async_done: {for: mean}
      - record: {event: ready}
      - sequential:
          stream: side
          when: device == 0
          do: [wait: {event: ready}, copy: {in: own, out: "result[20:22]"}]
      - wait: {for: side}
  - name: tail
    where: replica == 0
    after: [step]
    acquire: lazy
    thunks:
      - acquire: {clique: listed}
      - lock: {mutex: log}
      - compute: {time: 5us}
      - sync: {}
      - unlock: {mutex: log}
      - barrier: {clique: listed}
      - abort: {clique: listed}
      - sleep: {time: 1us, name: never, when: false}
  - {name: dry, where: device == 3, after: [step], skip_collectives: true, thunks: [all_reduce: {in: own}]}
assume: {send_buffering: 1KiB, kernel_overlap: true, first_use_blocks_host: false, launch_queue: 64}
faults:
  - kill: {device: 3, before: never}
  - freeze: {device: 2, at: 10s}
  - slow_device: {device: 1, factor: 2}
  - slow_link: {node: 0, nic: 1, factor: 4}
  - jitter: {compute: 0.05}
expect:
  outcome: [completed]
  findings: []
  time: {min: 1us, max: 1s}
  buffers:
    own: device + 1
    counter: [0, -1]
    ids: [[0, 0], [0, 1], [1, 0], [1, 1]]
    loss: {equals: 0.15 + 0.1 * i, tolerance: 0.02}
    "result[:20]":
      - [24, 24, 0, 0, 3, 3, 1, 3, 1, 1, 3, 1, 2, 4, 0, 2, 2, 7, 8, 10]
      - [24, 24, 2, 2, 4, 4, 2, 4, 1, 2, 4, 1, 2, 1, 0, 1, 1, 7, 8, 20]
      - [24, 24, 0, 0, 3, 3, 1, 3, 3, 1, 3, 3, 4, 2, 2, 4, 4, 7, 8, 10]
      - [24, 24, 4, 4, 4, 4, 2, 4, 3, 2, 4, 3, 4, 3, 1, 3, 3, 7, 8, 20]
    "result[20:22]":
      - {where: device == 0, equals: 1}
      - {where: device > 0, equals: 0}
