scenario: 1
description: >-
  Two devices issue calls on two communicators and streams in opposite orders. That works only
  while both kernels fit on the GPU at once, and here they do not.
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
  - broadcast: {clique: weights, in: weight, stream: prefetch, when: device == 0}
  - all_reduce: {clique: gradients, in: gradient, stream: reduce}
  - broadcast: {clique: weights, in: weight, stream: prefetch, when: device == 1}
expect: {outcome: deadlock, findings: [deadlock]}
