scenario: 1
description: >-
  After a device dies, the others abort their two communicators in turn. The first abort frees
  memory, which waits for the whole GPU, where the other communicator's kernel is still stuck.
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
  - abort: {clique: weights}
  - abort: {clique: gradients}
expect: {outcome: deadlock, findings: [deadlock, device_lost]}
