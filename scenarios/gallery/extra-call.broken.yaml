scenario: 1
description: >-
  Only the device that writes the checkpoint calls the gather, so its gather meets the others'
  next sum.
devices: 4
buffers:
  shard: {type: i32, count: 2, init: device}
  weights: {type: i32, count: 8}
  gradient: {type: i32, count: 2, init: 1}
thunks:
  - all_gather: {in: shard, out: weights, name: checkpoint, when: device == 0}
  - all_reduce: {in: gradient}
expect: {outcome: mismatch, findings: [mismatch]}
