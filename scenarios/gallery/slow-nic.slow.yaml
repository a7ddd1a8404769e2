scenario: 1
description: >-
  One network card runs at a quarter of its speed, and a sum over two nodes goes at the pace of
  that card.
devices: 16
machine: h100
cliques:
  rail: "[8,2]<=[2,8]T(1,0)"
buffers:
  gradient: {count: 256KiB, init: 1}
thunks:
  - all_reduce: {clique: rail, in: gradient}
faults:
  - slow_link: {node: 1, nic: 5, factor: 4}
expect:
  buffers: {gradient: 2}
