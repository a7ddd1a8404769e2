scenario: 1
description: >-
  On a square of devices, one diagonal sums its columns first and the other its rows, so each
  device waits for the next one round.
devices: 4
cliques:
  row: [[0, 1], [2, 3]]
  column: [[0, 2], [1, 3]]
buffers:
  norm: {type: i32, count: 1, init: device + 1}
thunks:
  - all_reduce: {clique: column, in: norm, when: device == 0 || device == 3}
  - all_reduce: {clique: row, in: norm}
  - all_reduce: {clique: column, in: norm, when: device == 1 || device == 2}
expect: {outcome: deadlock, findings: [deadlock]}
