scenario: 1
description: >-
  NCCL_ALGO is set on one machine and differently on the other, so the ranks send along different
  routes.
devices: 4
processes: 2
buffers:
  gradient: {type: i32, count: 8, init: 1}
thunks:
  - all_reduce: {in: gradient, algorithm: tree, when: device < 2}
  - all_reduce: {in: gradient, algorithm: ring, when: device >= 2}
expect: {outcome: mismatch, findings: [mismatch]}
