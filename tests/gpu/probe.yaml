scenario: 1
description: The least that needs CUDA and NCCL to work. Its run tells which GPUs there are.
devices: 1
buffers:
  x: {type: i32, count: 1, init: 41}
  y: {type: i32, count: 1}
thunks:
  - all_reduce: {in: x, out: y}
