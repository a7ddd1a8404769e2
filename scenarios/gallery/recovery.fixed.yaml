scenario: 1
description: >-
  Every survivor aborts, and works out its input again, since an aborted call leaves its output
  undefined.
devices: 4
acquire: lazy
cliques:
  survivors: [[0, 1, 2]]
buffers:
  gradient: {type: i32, count: 8, init: 1}
faults:
  - kill: {device: 3, before: step}
thunks:
  - acquire: {}
  - all_reduce: {in: gradient, name: step}
  - abort: {}
  - fill: {out: gradient, value: 1}
  - all_reduce: {clique: survivors, in: gradient, name: retry}
expect:
  findings: [device_lost]
  buffers:
    gradient: {where: device < 3, equals: 3}
