scenario: 1
description: XLA's cases of permutes. A rank that is nobody's target gets zeros.
devices: 4
buffers:
  x: {type: u32, count: 1, init: 10 + replica}
  y: {type: u32, count: 4, init: 99}
thunks:
  - permute: {in: x, out: "y[0:1]", pairs: [[1, 0], [0, 1], [2, 2]]}
  - permute: {in: x, out: "y[1:2]", to: rank}
  - permute: {in: x, out: "y[2:3]", to: "rank == 3 ? -1 : rank"}
  - permute: {in: x, out: "y[3:4]", to: (rank + 1) % ranks}
expect:
  buffers:
    "y[0:1]": [[11], [10], [12], [0]]
    "y[1:2]": [[10], [11], [12], [13]]
    "y[2:3]": [[10], [11], [12], [0]]
    "y[3:4]": [[13], [10], [11], [12]]
