scenario: 1
description: >-
  The hosts do not wait for the stream. They abort when a deadline has passed, as a watchdog does.
devices: 4
buffers:
  gradient: {type: i32, count: 8, init: 1}
faults:
  - freeze: {device: 1, before: step}
thunks:
  - all_reduce: {in: gradient, name: warm-up}
  - sync: {}
  - all_reduce: {in: gradient, name: step}
  - sleep: {time: 10s, name: deadline}
  - abort: {}
expect: {findings: [device_lost]}
