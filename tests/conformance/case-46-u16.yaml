scenario: 1
description: XLA's case of a type that NCCL lacks.
devices: 2
buffers:
  x: {type: u16, count: 2, init: [10 + replica, 15 + replica]}
  reduced: {type: u16, count: 2}
  scattered: {type: u16, count: 1}
  exchanged: {type: u16, count: 2}
thunks:
  - all_reduce: {in: x, out: reduced}
  - reduce_scatter: {in: x, out: scattered}
  - all_to_all: {in: x, out: exchanged}
expect:
  buffers:
    reduced: [21, 31]
    scattered: [[21], [31]]
    exchanged: [[10, 11], [15, 16]]
