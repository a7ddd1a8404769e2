scenario: 1
description: >-
  The buckets are summed in a fixed order, whichever is ready first.
devices: 3
buffers:
  encoder: {type: i32, count: 8, init: 1}
  decoder: {type: i32, count: 8, init: 100}
thunks:
  - all_reduce: {in: decoder, label: decoder}
  - all_reduce: {in: encoder, label: encoder}
expect:
  buffers: {encoder: 3, decoder: 300}
