scenario: 1
description: XLA's cases of uneven groups, and of groups of one.
devices: 4
cliques:
  uneven: [[0], [1, 2], [3]]
  alone: "[4,1]<=[4]"
buffers:
  x: {count: 3, init: i + 1}
  id: {type: u32, count: 1, init: replica}
thunks:
  - all_reduce: {clique: uneven, in: x}
  - all_reduce: {clique: alone, in: id}
expect:
  buffers:
    x: [[1, 2, 3], [2, 4, 6], [2, 4, 6], [1, 2, 3]]
    id: [[0], [1], [2], [3]]
