scenario: 1
description: >-
  Every device takes part in the gather, even though only one needs the result.
devices: 4
buffers:
  shard: {type: i32, count: 2, init: device}
  weights: {type: i32, count: 8}
  gradient: {type: i32, count: 2, init: 1}
thunks:
  - all_gather: {in: shard, out: weights, name: checkpoint}
  - all_reduce: {in: gradient}
expect:
  buffers: {weights: i / 2, gradient: 4}
