scenario: 1
description: NCCL drops a collective of no elements, so a rank may make one that the others do not.
devices: 2
buffers:
  x: {type: i32, count: 2, init: device + 1}
  y: {type: i32, count: 2}
thunks:
  - all_reduce: {in: "x[0:0]", when: device == 0}
  - all_reduce: {in: x}
  - all_to_all: {in: "x[0:0]", out: "y[0:0]", when: device == 1}
  - fill: {out: "y[0:0]", value: i}
  - combine: {in: "y[0:0]", out: "x[0:0]"}
  - all_reduce: {in: x}
expect:
  buffers: {x: 6}
