scenario: 1
description: >-
  A device's process dies. The other three wait for it in the sum, and look as stuck as it does.
devices: 4
buffers:
  gradient: {type: i32, count: 8, init: 1}
faults:
  - kill: {device: 2, before: step}
thunks:
  - all_reduce: {in: gradient, name: step}
expect: {outcome: deadlock, findings: [deadlock, device_lost]}
