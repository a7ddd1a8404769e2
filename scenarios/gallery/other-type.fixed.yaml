scenario: 1
description: >-
  The empty device makes its zeros in the type that the others use.
devices: 3
buffers:
  tokens: {type: f32, count: 1, init: 100}
thunks:
  - fill: {out: tokens, value: 0, when: device == 2}
  - all_reduce: {in: tokens}
expect:
  buffers: {tokens: 200}
