scenario: 1
description: >-
  A flag is reduced to one device, and then every device branches on it. On the others, nothing
  has written it.
devices: 3
buffers:
  overflowed: {type: i32, count: 1, init: device == 1}
  any_overflowed: {type: i32, count: 1}
  scale: {type: i32, count: 1, init: 1024}
thunks:
  - reduce: {in: overflowed, out: any_overflowed, op: max}
  - conditional:
      buffer: any_overflowed
      branches:
        - []
        - [fill: {out: scale, value: 512}]
expect: {findings: [undefined_read]}
