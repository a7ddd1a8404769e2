scenario: 1
description: >-
  The sum waits for the backward pass, but the update does not wait for the sum.
devices: 2
buffers:
  gradient: {type: i32, count: 8, init: 1}
  weights: {type: i32, count: 8, init: 10}
thunks:
  - compute: {name: backward, time: 100us, out: [gradient]}
  - wait: {stream: comm, for: main}
  - all_reduce: {in: gradient, stream: comm}
  - combine: {name: update, in: gradient, out: weights}
expect: {findings: [race]}
