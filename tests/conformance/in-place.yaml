scenario: 1
description: An all-reduce made of NCCL's in-place forms, with a block whose size is no power of two.
params: {block: 1001}
devices: 4
buffers:
  x: {count: 1 + devices * block, init: i + device}
thunks:
  - reduce_scatter: {in: "x[1:]", out: "x[1 + rank * block:1 + (rank + 1) * block]"}
  - all_gather: {in: "x[1 + rank * block:1 + (rank + 1) * block]", out: "x[1:]"}
  - all_reduce: {in: "x[0:0]", name: empty}
expect:
  buffers:
    "x[:1]": device
    "x[1:]": {equals: 4 * i + 6, tolerance: 0}
