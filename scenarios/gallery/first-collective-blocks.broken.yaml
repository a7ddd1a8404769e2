scenario: 1
description: >-
  Device 0 starts its sum early, to overlap it with a meeting of the hosts. But the first collective
  of a communicator connects it, and holds the host until device 1 calls too.
devices: 2
buffers:
  gradient: {type: i32, count: 8, init: 1}
thunks:
  - all_reduce: {in: gradient, when: device == 0}
  - barrier: {}
  - all_reduce: {in: gradient, when: device == 1}
expect: {outcome: deadlock, findings: [deadlock]}
