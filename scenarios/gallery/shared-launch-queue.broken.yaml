scenario: 1
description: >-
  Each device has a thread for each of two communicators. If they start with different ones, each
  first thread fills its GPU's launch queue behind a call that waits, and the second cannot launch.
devices: 2
assume: {launch_queue: 8}
acquire: lazy
cliques:
  control: {id: 1}
buffers:
  rate: {type: i32, count: 1, init: 5}
  gradient: {type: i32, count: 8, init: 1}
programs:
  - name: warm-up
    thunks: [all_reduce: {in: gradient}, broadcast: {clique: control, in: rate}]
  - name: train
    after: [warm-up]
    thunks:
      - all_reduce: {in: gradient}
      - repeat: {times: 12, do: [compute: {time: 10us, in: [gradient]}]}
  - name: schedule
    after: [warm-up]
    thunks:
      - sleep: {time: 1ms} # which is why a plain run is lucky
      - broadcast: {clique: control, in: rate}
      - repeat: {times: 12, do: [compute: {time: 10us, in: [rate]}]}
expect:
  outcome: [completed, deadlock]
