scenario: 1
description: >-
  The same sums in f32 keep the small terms.
devices: 4
cliques:
  node: [[0, 1], [2, 3]]
  rail: [[0, 2], [1, 3]]
buffers:
  gradient: {type: f32, count: 1, init: [[512], [0.5], [-512], [0.5]]}
thunks:
  - all_reduce: {clique: node, in: gradient}
  - all_reduce: {clique: rail, in: gradient}
expect:
  buffers: {gradient: 1}
