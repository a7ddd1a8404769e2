# For schema_test.py. Each entry is laid over `base`, and is then a valid scenario. Between them they
# reach every map and every list of words in the schema.
base: {scenario: 1, devices: 1, thunks: []}
buffers: {x: {count: 1}} # for the entries of `thunks`
scenarios:
  - {name: a, description: b, params: {n: 1}, processes: 1, acquire: lazy}
  - devices: {replicas: 1, partitions: 1, assignment: [[0]]}
  - cliques: {a: [[0]], b: "[1,1]<=[1]"}
  - cliques: {a: {groups: [[0]], mode: cross_replica, split_from: world, id: 1}}
  - buffers: {x: {type: f32, count: 1, init: 1}, y: {count: 1, init: [1]}, z: {count: 1, init: [[1]]}}
  - programs:
      - {name: a, thunks: [], where: 1, acquire: lazy, exclusive_lock: true, skip_collectives: false}
      - {after: [a], thunks: []}
  - assume: {send_buffering: 1, kernel_overlap: true, first_use_blocks_host: true, launch_queue: 1}
  - faults: [kill: {device: 0, at: 1ms}, jitter: {compute: 1}]
  - {thunks: [sync: {name: a}], faults: [freeze: {device: 0, before: a}]}
  - faults: [slow_device: {device: 0, factor: 2}, slow_link: {node: 0, nic: 0, factor: 2}]
  - expect: {outcome: completed, findings: [race]}
  - expect: {time: {min: 1ms, max: 2ms}}
  - expect: {outcome: [completed], findings: race}
  - {buffers: {x: {count: 1}}, expect: {buffers: {x: {equals: 1, where: 1, tolerance: 1}}}}
  - {buffers: {x: {count: 1}}, expect: {buffers: {x: [equals: [1]], "x[:]": 1}}}
  - memory: 1
  - machine: h100
  - machine: {machine: 1, name: a, preset: h100, gpus_per_node: 1, nic: {of_gpu: [0], ll128: true}}
  - machine: {links: [{device: 0, factor: 2}, {node: 0, nic: 0, bandwidth: 1GB}]}
  - machine: {host: {amd: true}, gpu: {generation: volta}, nvlink: {fabric: mesh}}
  - machine: {network: {rails: true}, nccl: {algorithm: ring, protocol: ll, old_tuning: true}}
  - machine: {ll: {}, ll128: {}, simple: {}, ring: {}, tree: {}, pat: {}, send: {}, all_to_all: {}, measured: {},
              range_low: {}, range_high: {}}
thunks:
  - all_reduce: {in: x, out: x, op: sum, clique: world, label: a, when: 1, name: a, stream: a}
  - all_reduce: {in: x, algorithm: auto, protocol: auto, time: 1ms, source: a}
  - reduce: {in: x, root: 0}
  - broadcast: {in: x}
  - all_gather: {in: x, out: x}
  - reduce_scatter: {in: x, out: x}
  - all_to_all: {in: x, out: x}
  - ragged_all_to_all: {in: x, out: x, input_offsets: x, send_sizes: x, output_offsets: x, recv_sizes: x}
  - permute: {in: x, out: x, pairs: [[0, 0]]}
  - permute: {in: x, out: x, to: 0}
  - send: {in: x, peer: 0}
  - recv: {out: x, peer: 0}
  - fill: {out: x, value: 1}
  - copy: {in: x, out: x}
  - combine: {in: x, out: x}
  - replica_id: {out: x}
  - partition_id: {out: x}
  - compute: {time: 1ms, in: [x], out: x}
  - compute: {flops: 1, bytes: 1, type: tf32}
  - compute: {matmul: {m: 1, n: 1, k: 1, batch: 1, quantize: false}, type: f8e4m3}
  - compute: {attention: {length: 1, heads: 1, head_size: 1, causal: true}, bytes: 1}
  - sequential: {do: [sync: {}]}
  - group: {do: []}
  - graph: {do: []}
  - repeat: {times: 1, as: k, do: []}
  - while: {buffer: x, do: []}
  - conditional: {buffer: x, branches: [[]]}
  - record: {event: a}
  - wait: {event: a}
  - wait: {for: a}
  - async_start: {as: a, do: []}
  - async_done: {for: a}
  - sync: {}
  - sleep: {time: 1ms}
  - barrier: {}
  - lock: {mutex: a}
  - unlock: {mutex: a}
  - acquire: {}
  - abort: {}
