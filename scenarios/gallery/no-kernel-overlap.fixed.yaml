scenario: 1
description: >-
  Both devices issue the two calls in one order, which needs no overlap.
devices: 2
assume: {kernel_overlap: false}
cliques:
  weights: {id: 1}
  gradients: {id: 2}
buffers:
  weight: {type: i32, count: 8, init: device + 1}
  gradient: {type: i32, count: 8, init: device + 1}
thunks:
  # The first calls make the connections.
  - broadcast: {clique: weights, in: weight, stream: prefetch}
  - all_reduce: {clique: gradients, in: gradient, op: max, stream: reduce}
  - broadcast: {clique: weights, in: weight, stream: prefetch}
  - all_reduce: {clique: gradients, in: gradient, stream: reduce}
expect:
  buffers: {weight: 1, gradient: 4}
