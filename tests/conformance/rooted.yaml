scenario: 1
description: Reduce writes on its root alone; broadcast reads there alone.
devices: 3
buffers:
  x: {type: i32, count: 2, init: device + 1 + 10 * i}
  product: {type: i32, count: 2, init: -1}
  spread: {type: i32, count: 2}
thunks:
  - reduce: {in: x, out: product, op: prod, root: 1}
  - reduce: {in: x, root: ranks - 1}
  - broadcast: {in: x, out: spread, root: 2}
expect:
  buffers:
    product: [[-1, -1], [6, 1716], [-1, -1]]
    x: [[1, 11], [2, 12], [6, 36]]
    spread: [6, 36]
