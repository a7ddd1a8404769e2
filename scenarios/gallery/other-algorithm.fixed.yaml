scenario: 1
description: >-
  Every machine has the same setting.
devices: 4
processes: 2
buffers:
  gradient: {type: i32, count: 8, init: 1}
thunks:
  - all_reduce: {in: gradient, algorithm: tree}
expect:
  buffers: {gradient: 4}
