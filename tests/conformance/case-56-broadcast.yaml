scenario: 1
description: XLA's case in which the root is the first listed, not the lowest id.
devices: 4
cliques:
  shuffled: [[1, 0, 2, 3]]
buffers:
  x: {type: u32, count: 2, init: 10 + replica}
thunks:
  - broadcast: {clique: shuffled, in: x}
expect:
  buffers: {x: 11}
