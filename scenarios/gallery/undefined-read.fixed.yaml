scenario: 1
description: >-
  An all-reduce gives the flag to every device.
devices: 3
buffers:
  overflowed: {type: i32, count: 1, init: device == 1}
  any_overflowed: {type: i32, count: 1}
  scale: {type: i32, count: 1, init: 1024}
thunks:
  - all_reduce: {in: overflowed, out: any_overflowed, op: max}
  - conditional:
      buffer: any_overflowed
      branches:
        - []
        - [fill: {out: scale, value: 512}]
expect:
  buffers: {scale: 512}
