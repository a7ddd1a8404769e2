scenario: 1
description: >-
  Both communicators are made at the start, in one order, and are used in one order.
devices: 2
acquire: lazy
cliques:
  weights: {id: 1}
  gradients: {id: 2}
buffers:
  weight: {type: i32, count: 8, init: device + 1}
  gradient: {type: i32, count: 8, init: device + 1}
thunks:
  - acquire: {clique: weights}
  - acquire: {clique: gradients}
  - broadcast: {clique: weights, in: weight, stream: prefetch}
  - all_reduce: {clique: gradients, in: gradient, stream: reduce}
expect:
  buffers: {weight: 1, gradient: 3}
