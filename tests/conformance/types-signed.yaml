scenario: 1
description: Every op on every signed integer, two elements each.
devices: 2
buffers:
  i8: {type: i8, count: 10, init: "device ? (i % 2 ? 4 : 3) : (i % 2 ? -2 : 1)"}
  i16: {type: i16, count: 10, init: "device ? (i % 2 ? 4 : 3) : (i % 2 ? -2 : 1)"}
  i32: {type: i32, count: 10, init: "device ? (i % 2 ? 4 : 3) : (i % 2 ? -2 : 1)"}
  i64: {type: i64, count: 10, init: "device ? (i % 2 ? 4 : 3) : (i % 2 ? -2 : 1)"}
thunks:
  - all_reduce: {in: "i8[0:2]", op: sum}
  - all_reduce: {in: "i8[2:4]", op: prod}
  - all_reduce: {in: "i8[4:6]", op: min}
  - all_reduce: {in: "i8[6:8]", op: max}
  - all_reduce: {in: "i8[8:10]", op: avg}
  - all_reduce: {in: "i16[0:2]", op: sum}
  - all_reduce: {in: "i16[2:4]", op: prod}
  - all_reduce: {in: "i16[4:6]", op: min}
  - all_reduce: {in: "i16[6:8]", op: max}
  - all_reduce: {in: "i16[8:10]", op: avg}
  - all_reduce: {in: "i32[0:2]", op: sum}
  - all_reduce: {in: "i32[2:4]", op: prod}
  - all_reduce: {in: "i32[4:6]", op: min}
  - all_reduce: {in: "i32[6:8]", op: max}
  - all_reduce: {in: "i32[8:10]", op: avg}
  - all_reduce: {in: "i64[0:2]", op: sum}
  - all_reduce: {in: "i64[2:4]", op: prod}
  - all_reduce: {in: "i64[4:6]", op: min}
  - all_reduce: {in: "i64[6:8]", op: max}
  - all_reduce: {in: "i64[8:10]", op: avg}
expect:
  buffers:
    i8: [4, 2, 3, -8, 1, -2, 3, 4, 2, 1]
    i16: [4, 2, 3, -8, 1, -2, 3, 4, 2, 1]
    i32: [4, 2, 3, -8, 1, -2, 3, 4, 2, 1]
    i64: [4, 2, 3, -8, 1, -2, 3, 4, 2, 1]
