scenario: 1
description: >-
  With the card replaced, the same sum takes its usual time.
devices: 16
machine: h100
cliques:
  rail: "[8,2]<=[2,8]T(1,0)"
buffers:
  gradient: {count: 256KiB, init: 1}
thunks:
  - all_reduce: {clique: rail, in: gradient}
expect:
  buffers: {gradient: 2}
