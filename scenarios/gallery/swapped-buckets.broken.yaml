scenario: 1
description: >-
  Each device sums its two buckets as they become ready, and on one device they become ready in
  the other order. They have one shape, so nothing hangs.
devices: 3
buffers:
  encoder: {type: i32, count: 8, init: 1}
  decoder: {type: i32, count: 8, init: 100}
thunks:
  - all_reduce: {in: encoder, label: encoder, when: device == 1}
  - all_reduce: {in: decoder, label: decoder}
  - all_reduce: {in: encoder, label: encoder, when: device != 1}
expect:
  findings: [crossed, wrong_value]
  buffers: {encoder: 3, decoder: 300}
