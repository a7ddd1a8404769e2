scenario: 1
description: >-
  Each thread waits for its device before it takes the lock.
devices: 2
processes: 1
buffers:
  gradient: {type: i32, count: 8, init: 1}
thunks:
  - lock: {mutex: allocator, name: allocate}
  - unlock: {mutex: allocator}
  - all_reduce: {in: gradient}
  - sync: {}
  - lock: {mutex: allocator, name: free}
  - unlock: {mutex: allocator}
expect:
  buffers: {gradient: 2}
