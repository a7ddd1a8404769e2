scenario: 1
description: >-
  After a device dies, the survivors repeat the step on a clique of their own. Only device 0
  aborts the old communicator, so the others' streams are still in the old sum.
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
  - abort: {when: device == 0}
  - fill: {out: gradient, value: 1}
  - all_reduce: {clique: survivors, in: gradient, name: retry}
expect: {outcome: deadlock, findings: [deadlock, device_lost]}
