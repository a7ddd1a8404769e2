scenario: 1
description: >-
  The others abort the communicator, so the job ends and can be started again.
devices: 4
buffers:
  gradient: {type: i32, count: 8, init: 1}
faults:
  - kill: {device: 2, before: step}
thunks:
  - all_reduce: {in: gradient, name: step}
  - sleep: {time: 1ms, name: notice}
  - abort: {}
expect: {findings: [device_lost]}
