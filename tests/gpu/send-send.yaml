scenario: 1
description: Both ranks send before they receive, and more than NCCL can buffer.
devices: 2
buffers:
  greeting: {type: u8, count: 2, init: device}
  # A send ends once its data is queued: in 8 slots of up to 512 KiB, on up to 32 channels.
  large: {type: u8, count: 256 * 1024 * 1024}
thunks:
  # Connects both ways, so that what hangs is a kernel on the GPU and not NCCL's set-up.
  - permute: {name: greet, in: "greeting[0:1]", out: "greeting[1:2]", pairs: [[0, 1], [1, 0]]}
  - sync: {}
  - send: {in: large, peer: 1 - rank}
  - recv: {out: large, peer: 1 - rank}
expect:
  outcome: deadlock
