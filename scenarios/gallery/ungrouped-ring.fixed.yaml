scenario: 1
description: >-
  In one group, the send and the receive of each device run at once.
devices: 3
buffers:
  block: {type: i32, count: 8, init: device}
  next_block: {type: i32, count: 8}
thunks:
  - group:
      do:
        - send: {in: block, peer: (rank + 1) % ranks}
        - recv: {out: next_block, peer: (rank - 1) % ranks}
expect:
  buffers: {next_block: (device - 1) % devices}
