scenario: 1
description: >-
  Each stream waits for the other before it touches the gradient.
devices: 2
buffers:
  gradient: {type: i32, count: 8, init: 1}
  weights: {type: i32, count: 8, init: 10}
thunks:
  - compute: {name: backward, time: 100us, out: [gradient]}
  - wait: {stream: comm, for: main}
  - all_reduce: {in: gradient, stream: comm}
  - wait: {stream: main, for: comm}
  - combine: {name: update, in: gradient, out: weights}
expect:
  buffers: {weights: 12}
