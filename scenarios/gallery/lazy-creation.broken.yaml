scenario: 1
description: >-
  Communicators are made at their first use, which holds the host until every member comes. Each
  device first uses a different one.
devices: 2
acquire: lazy
cliques:
  weights: {id: 1}
  gradients: {id: 2}
buffers:
  weight: {type: i32, count: 8, init: device + 1}
  gradient: {type: i32, count: 8, init: device + 1}
thunks:
  - all_reduce: {clique: gradients, in: gradient, stream: reduce, when: device == 1}
  - broadcast: {clique: weights, in: weight, stream: prefetch}
  - all_reduce: {clique: gradients, in: gradient, stream: reduce, when: device == 0}
expect: {outcome: deadlock, findings: [deadlock]}
