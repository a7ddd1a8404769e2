scenario: 1
description: >-
  Each host stops once to collect garbage, and each in a different step. All wait every time,
  though no device is slower than another.
devices: 8
buffers:
  gradient: {count: 1024, init: 1}
thunks:
  - repeat:
      times: 8
      as: step
      do:
        - sleep: {name: collect_garbage, time: 10ms, when: step == device}
        - compute: {time: 2ms, out: [gradient]}
        - all_reduce: {in: gradient, op: max}
        - sync: {}
expect:
  time: {min: 96ms}
