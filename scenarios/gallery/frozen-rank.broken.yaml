scenario: 1
description: >-
  A device stops without dying, so no error reaches its peers. They wait for the sum before they
  would abort, and never get there.
devices: 4
buffers:
  gradient: {type: i32, count: 8, init: 1}
faults:
  - freeze: {device: 1, before: step}
thunks:
  - all_reduce: {in: gradient, name: warm-up}
  - sync: {}
  - all_reduce: {in: gradient, name: step}
  - sync: {}
  - abort: {}
expect: {outcome: deadlock, findings: [deadlock, device_lost]}
