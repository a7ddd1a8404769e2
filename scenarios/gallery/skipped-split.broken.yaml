scenario: 1
description: >-
  Only the devices that evaluate ask for the clique that is split from the world, but a split
  needs every rank of its parent.
devices: 4
acquire: lazy
buffers:
  gradient: {type: i32, count: 8, init: 1}
  score: {type: i32, count: 1, init: device + 1}
cliques:
  evaluators: {groups: [[2, 3]], split_from: world}
thunks:
  - all_reduce: {in: gradient}
  - all_reduce: {clique: evaluators, in: score, when: device >= 2}
expect: {outcome: deadlock, findings: [deadlock]}
