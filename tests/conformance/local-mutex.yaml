scenario: 1
description: Two programs double one number, and would lose an update without their mutex.
devices: 1
buffers:
  x: {type: i32, count: 1, init: 1}
  seen: {type: i32, count: 1}
programs:
  - name: first
    thunks: &double
      - lock: {mutex: x}
      - copy: {in: x, out: seen}
      - sleep: {time: 100us}
      - combine: {in: seen, out: x}
      - sync: {stream: main}
      - unlock: {mutex: x}
  - name: second
    thunks: *double
expect:
  buffers: {x: 4}
