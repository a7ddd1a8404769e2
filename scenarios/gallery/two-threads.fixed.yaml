scenario: 1
description: >-
  The logging waits for the training, so both devices issue the calls in one order.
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
    after: [train]
    thunks:
      - reduce: {in: loss}
expect:
  buffers: {gradient: 2, loss: "device == 0 ? 3 : 2"}
