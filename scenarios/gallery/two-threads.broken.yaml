scenario: 1
description: >-
  A logging thread shares the training thread's communicator. It usually comes second on both
  devices, so a run passes. If it comes first on just one, unlike calls meet.
devices: 2
acquire: lazy
buffers:
  gradient: {type: i32, count: 8, init: 1}
  loss: {type: i32, count: 1, init: device + 1}
programs:
  - name: connect
    thunks: [acquire: {}]
  - name: train
    after: [connect]
    thunks:
      - all_reduce: {in: gradient}
  - name: log
    after: [connect]
    thunks:
      - sleep: {time: 1ms}
      - reduce: {in: loss}
expect:
  outcome: [completed, mismatch]
