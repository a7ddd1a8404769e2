scenario: 1
description: >-
  A sum in bf16 goes within nodes and then across them. Each node's small term is rounded away
  beside its large one, before the large ones cancel.
devices: 4
cliques:
  node: [[0, 1], [2, 3]]
  rail: [[0, 2], [1, 3]]
buffers:
  gradient: {type: bf16, count: 1, init: [[512], [0.5], [-512], [0.5]]}
thunks:
  - all_reduce: {clique: node, in: gradient}
  - all_reduce: {clique: rail, in: gradient}
expect:
  findings: [wrong_value]
  buffers: {gradient: 1}
