scenario: 1
description: Every op on every unsigned integer. The top bit is no sign, and a product wraps.
devices: 2
buffers:
  u8: {type: u8, count: 10, init: "device ? (i % 2 ? 2 : 3) : (i % 2 ? 0x80 : 1)"}
  u16: {type: u16, count: 10, init: "device ? (i % 2 ? 2 : 3) : (i % 2 ? 0x8000 : 1)"}
  u32: {type: u32, count: 10, init: "device ? (i % 2 ? 2 : 3) : (i % 2 ? 0x80000000 : 1)"}
  u64: {type: u64, count: 10, init: "device ? (i % 2 ? 2 : 3) : (i % 2 ? 0x8000000000000000 : 1)"}
thunks:
  - all_reduce: {in: "u8[0:2]", op: sum}
  - all_reduce: {in: "u8[2:4]", op: prod}
  - all_reduce: {in: "u8[4:6]", op: min}
  - all_reduce: {in: "u8[6:8]", op: max}
  - all_reduce: {in: "u8[8:10]", op: avg}
  - all_reduce: {in: "u16[0:2]", op: sum}
  - all_reduce: {in: "u16[2:4]", op: prod}
  - all_reduce: {in: "u16[4:6]", op: min}
  - all_reduce: {in: "u16[6:8]", op: max}
  - all_reduce: {in: "u16[8:10]", op: avg}
  - all_reduce: {in: "u32[0:2]", op: sum}
  - all_reduce: {in: "u32[2:4]", op: prod}
  - all_reduce: {in: "u32[4:6]", op: min}
  - all_reduce: {in: "u32[6:8]", op: max}
  - all_reduce: {in: "u32[8:10]", op: avg}
  - all_reduce: {in: "u64[0:2]", op: sum}
  - all_reduce: {in: "u64[2:4]", op: prod}
  - all_reduce: {in: "u64[4:6]", op: min}
  - all_reduce: {in: "u64[6:8]", op: max}
  - all_reduce: {in: "u64[8:10]", op: avg}
expect:
  buffers:
    u8: [4, 0x82, 3, 0, 1, 2, 3, 0x80, 2, 0x41]
    u16: [4, 0x8002, 3, 0, 1, 2, 3, 0x8000, 2, 0x4001]
    u32: [4, 0x80000002, 3, 0, 1, 2, 3, 0x80000000, 2, 0x40000001]
    u64: [4, 0x8000000000000002, 3, 0, 1, 2, 3, 0x8000000000000000, 2, 0x4000000000000001]
