scenario: 1
description: >-
  Both devices warm the communicator up together, so the later sum blocks no host.
devices: 2
buffers:
  gradient: {type: i32, count: 8, init: 1}
thunks:
  - all_reduce: {in: gradient, op: max, name: warm-up}
  - all_reduce: {in: gradient, when: device == 0}
  - barrier: {}
  - all_reduce: {in: gradient, when: device == 1}
expect:
  buffers: {gradient: 2}
