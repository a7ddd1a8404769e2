scenario: 1
description: >
  XLA's cases along dimensions 0 and 1. The runtime sees flat blocks, so dimension 1 is one call for
  each row.
devices: 2
buffers:
  pair: {type: u32, count: 2, init: [10 + replica, 15 + replica]}
  gathered_0: {type: u32, count: 4}
  gathered_1: {type: u32, count: 4}
  matrix: {type: u32, count: 8, init: "i + (replica ? 10 : 1)"}
  scattered_0: {type: u32, count: 4}
  scattered_1: {type: u32, count: 4}
thunks:
  - all_gather: {in: pair, out: gathered_0}
  - reduce_scatter: {in: matrix, out: scattered_0}
  - repeat:
      times: 2
      as: row
      do:
        - all_gather: {in: "pair[row:row + 1]", out: "gathered_1[2 * row:2 * row + 2]"}
        - reduce_scatter:
            in: "matrix[4 * row:4 * row + 4]"
            out: "scattered_1[2 * row:2 * row + 2]"
expect:
  buffers:
    gathered_0: [10, 15, 11, 16]
    gathered_1: [10, 11, 15, 16]
    scattered_0: [[11, 13, 15, 17], [19, 21, 23, 25]]
    scattered_1: [[11, 13, 19, 21], [15, 17, 23, 25]]
