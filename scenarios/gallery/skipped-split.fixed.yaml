scenario: 1
description: >-
  The clique is created on its own, which needs only its members.
devices: 4
acquire: lazy
buffers:
  gradient: {type: i32, count: 8, init: 1}
  score: {type: i32, count: 1, init: device + 1}
cliques:
  evaluators: [[2, 3]]
thunks:
  - all_reduce: {in: gradient}
  - all_reduce: {clique: evaluators, in: score, when: device >= 2}
expect:
  buffers: {gradient: 4, score: "device >= 2 ? 7 : device + 1"}
