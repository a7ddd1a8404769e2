scenario: 1
description: >-
  All devices sum their rows, and then their columns.
devices: 4
cliques:
  row: [[0, 1], [2, 3]]
  column: [[0, 2], [1, 3]]
buffers:
  norm: {type: i32, count: 1, init: device + 1}
thunks:
  - all_reduce: {clique: row, in: norm}
  - all_reduce: {clique: column, in: norm}
expect:
  buffers: {norm: 10}
