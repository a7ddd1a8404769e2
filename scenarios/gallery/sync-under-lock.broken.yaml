scenario: 1
description: >-
  Two device threads of one process share an allocator, and a free waits for the device while it
  holds the allocator's lock. If one thread frees before the other has allocated, the other never
  joins the sum.
devices: 2
processes: 1
buffers:
  gradient: {type: i32, count: 8, init: 1}
thunks:
  - lock: {mutex: allocator, name: allocate}
  - unlock: {mutex: allocator}
  - all_reduce: {in: gradient}
  - sleep: {time: 1ms} # which is why a plain run is lucky
  - lock: {mutex: allocator, name: free}
  - sync: {}
  - unlock: {mutex: allocator}
expect:
  outcome: [completed, deadlock]
