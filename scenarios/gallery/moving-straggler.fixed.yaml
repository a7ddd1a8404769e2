scenario: 1
description: >-
  All hosts collect garbage in the same step, so the job pays for one pause and not eight.
devices: 8
buffers:
  gradient: {count: 1024, init: 1}
thunks:
  - repeat:
      times: 8
      as: step
      do:
        - sleep: {name: collect_garbage, time: 10ms, when: step == 0}
        - compute: {time: 2ms, out: [gradient]}
        - all_reduce: {in: gradient, op: max}
        - sync: {}
expect:
  time: {max: 28ms}
