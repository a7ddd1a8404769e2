scenario: 1
description: XLA's cases of a single pair, and of two chains in flight together.
devices: 2
cliques:
  pipeline: {groups: [[0, 1]], id: 1}
buffers:
  x: {type: u32, count: 2, init: [10 + replica, 1 + replica]}
  single: {type: u32, count: 1, init: 0}
  chained: {type: u32, count: 1}
  one: {type: u32, count: 1, init: 1}
thunks:
  - send: {in: "x[0:1]", peer: 0, when: rank == 1}
  - recv: {out: single, peer: 1, when: rank == 0}
  - async_start:
      as: down
      stream: pipeline
      do:
        - send: {clique: pipeline, in: "x[1:2]", peer: 0, when: rank == 1}
        - recv: {clique: pipeline, out: chained, peer: 1, when: rank == 0}
  - async_start:
      as: up
      do:
        - send: {in: "x[1:2]", peer: 1, when: rank == 0}
        - recv: {out: chained, peer: 0, when: rank == 1}
  - async_done: {for: down}
  - async_done: {for: up}
  - combine: {in: one, out: chained}
expect:
  buffers:
    single: [[11], [0]]
    chained: [[3], [2]]
