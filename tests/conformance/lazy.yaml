scenario: 1
description: Cliques are made at first use, or when asked for, and made again after an abort.
devices: 4
acquire: lazy
cliques:
  odd: [[1, 3]]
  halves: {groups: [[0, 1], [2, 3]], split_from: world}
buffers:
  x: {type: i32, count: 1, init: device + 1}
thunks:
  - all_reduce: {clique: odd, in: x, when: rank >= 0}
  - sync: {}
  - acquire: {clique: halves}
  - all_reduce: {clique: halves, in: x}
  - sync: {}
  - barrier: {}
  - abort: {clique: odd, when: rank >= 0}
  - all_reduce: {clique: odd, in: x, when: rank >= 0}
expect:
  buffers:
    x: [[7], [16], [9], [16]]
