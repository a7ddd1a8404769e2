scenario: 1
description: The ops that NCCL gets right on bytes of 0 and 1, and on pairs of floats.
devices: 2
buffers:
  votes: {type: pred, count: 4, init: [[0, 0, 1, 1], [0, 1, 0, 1]]}
  all: {type: pred, count: 4}
  any: {type: pred, count: 4}
  c64: {type: c64, count: 2, init: [[1+2j, 3+4j], [5-1j, -3]]}
  c128: {type: c128, count: 2, init: [[1+2j, 3+4j], [5-1j, -3]]}
thunks:
  - all_reduce: {in: votes, out: all, op: min}
  - all_reduce: {in: votes, out: any, op: max}
  - all_reduce: {in: c64}
  - all_reduce: {in: c128, op: avg}
expect:
  buffers:
    all: [0, 0, 0, 1]
    any: [0, 1, 1, 1]
    c64: [6+1j, 4j]
    c128: [3+0.5j, 2j]
