scenario: 1
description: >-
  Each device of a ring sends before it receives. Every receive is queued behind a send that
  cannot end.
devices: 3
buffers:
  block: {type: i32, count: 8, init: device}
  next_block: {type: i32, count: 8}
thunks:
  - send: {in: block, peer: (rank + 1) % ranks}
  - recv: {out: next_block, peer: (rank - 1) % ranks}
expect: {outcome: deadlock, findings: [deadlock]}
