scenario: 1
description: >-
  In a group, both aborts stop their kernels before either frees its memory.
devices: 3
assume: {abort_waits_for_device: true}
cliques:
  weights: {id: 1}
  gradients: {id: 2}
buffers:
  weight: {type: i32, count: 8, init: 1}
  gradient: {type: i32, count: 8, init: 1}
faults:
  - kill: {device: 2, before: step}
thunks:
  - broadcast: {clique: weights, in: weight, stream: prefetch, name: step}
  - all_reduce: {clique: gradients, in: gradient, stream: reduce}
  - group: {do: [abort: {clique: weights}, abort: {clique: gradients}]}
expect: {findings: [device_lost]}
