scenario: 1
description: XLA's case of an asynchronous all-reduce of two operands.
devices: 4
buffers:
  ids: {type: u32, count: 1, init: replica}
  squares: {type: u32, count: 1, init: 0}
  sums: {type: u32, count: 2, init: 0}
thunks:
  - fill: {out: squares, value: replica * replica}
  - async_start:
      as: sums
      do:
        - group:
            do:
              - all_reduce: {in: ids}
              - all_reduce: {in: squares}
  - compute: {flops: 1e6, bytes: 1KiB}
  - async_done: {for: sums}
  - copy: {in: ids, out: "sums[0:1]"}
  - copy: {in: squares, out: "sums[1:2]"}
expect:
  buffers: {sums: [6, 14]}
