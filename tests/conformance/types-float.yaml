scenario: 1
description: Every op on every float, with values that even eight bits hold exactly.
devices: 2
buffers:
  f8e4m3: {type: f8e4m3, count: 10, init: "device ? (i % 2 ? 2 : 3) : (i % 2 ? -0.5 : 1)"}
  f8e5m2: {type: f8e5m2, count: 10, init: "device ? (i % 2 ? 2 : 3) : (i % 2 ? -0.5 : 1)"}
  f16: {type: f16, count: 10, init: "device ? (i % 2 ? 2 : 3) : (i % 2 ? -0.5 : 1)"}
  bf16: {type: bf16, count: 10, init: "device ? (i % 2 ? 2 : 3) : (i % 2 ? -0.5 : 1)"}
  f32: {type: f32, count: 10, init: "device ? (i % 2 ? 2 : 3) : (i % 2 ? -0.5 : 1)"}
  f64: {type: f64, count: 10, init: "device ? (i % 2 ? 2 : 3) : (i % 2 ? -0.5 : 1)"}
thunks:
  - all_reduce: {in: "f8e4m3[0:2]", op: sum}
  - all_reduce: {in: "f8e4m3[2:4]", op: prod}
  - all_reduce: {in: "f8e4m3[4:6]", op: min}
  - all_reduce: {in: "f8e4m3[6:8]", op: max}
  - all_reduce: {in: "f8e4m3[8:10]", op: avg}
  - all_reduce: {in: "f8e5m2[0:2]", op: sum}
  - all_reduce: {in: "f8e5m2[2:4]", op: prod}
  - all_reduce: {in: "f8e5m2[4:6]", op: min}
  - all_reduce: {in: "f8e5m2[6:8]", op: max}
  - all_reduce: {in: "f8e5m2[8:10]", op: avg}
  - all_reduce: {in: "f16[0:2]", op: sum}
  - all_reduce: {in: "f16[2:4]", op: prod}
  - all_reduce: {in: "f16[4:6]", op: min}
  - all_reduce: {in: "f16[6:8]", op: max}
  - all_reduce: {in: "f16[8:10]", op: avg}
  - all_reduce: {in: "bf16[0:2]", op: sum}
  - all_reduce: {in: "bf16[2:4]", op: prod}
  - all_reduce: {in: "bf16[4:6]", op: min}
  - all_reduce: {in: "bf16[6:8]", op: max}
  - all_reduce: {in: "bf16[8:10]", op: avg}
  - all_reduce: {in: "f32[0:2]", op: sum}
  - all_reduce: {in: "f32[2:4]", op: prod}
  - all_reduce: {in: "f32[4:6]", op: min}
  - all_reduce: {in: "f32[6:8]", op: max}
  - all_reduce: {in: "f32[8:10]", op: avg}
  - all_reduce: {in: "f64[0:2]", op: sum}
  - all_reduce: {in: "f64[2:4]", op: prod}
  - all_reduce: {in: "f64[4:6]", op: min}
  - all_reduce: {in: "f64[6:8]", op: max}
  - all_reduce: {in: "f64[8:10]", op: avg}
expect:
  buffers:
    f8e4m3: {equals: [4, 1.5, 3, -1, 1, -0.5, 3, 2, 2, 0.75], tolerance: 0}
    f8e5m2: {equals: [4, 1.5, 3, -1, 1, -0.5, 3, 2, 2, 0.75], tolerance: 0}
    f16: {equals: [4, 1.5, 3, -1, 1, -0.5, 3, 2, 2, 0.75], tolerance: 0}
    bf16: {equals: [4, 1.5, 3, -1, 1, -0.5, 3, 2, 2, 0.75], tolerance: 0}
    f32: {equals: [4, 1.5, 3, -1, 1, -0.5, 3, 2, 2, 0.75], tolerance: 0}
    f64: {equals: [4, 1.5, 3, -1, 1, -0.5, 3, 2, 2, 0.75], tolerance: 0}
