scenario: 1
description: >-
  Training and evaluation run at once on one communicator. Whichever locks the clique first enqueues
  all its calls before the other can, so every device sees them in the same order.
params:
  gpus: 4
  steps: 3
  count: 256
devices: gpus
# A clique's lock orders the programs of one process only. With several processes, or with
# `acquire: lazy`, a sum on one device could meet a gather on another.
processes: 1
buffers:
  gradients: {type: i64, count: count}
  weights: {type: i64, count: count, init: 0}
  score: {type: i64, count: 1, init: 10 * device}
  scores: {type: i64, count: gpus}
programs:
  - name: train
    thunks:
      - repeat:
          times: steps
          do:
            - compute: {time: 100us, in: [weights]}
            - fill: {out: gradients, value: device + i}
            - all_reduce: {in: gradients, label: gradients}
            - combine: {in: gradients, out: weights}
  - name: evaluate
    thunks:
      - compute: {time: 50us, out: [score]}
      - all_gather: {in: score, out: scores, label: scores}
expect:
  buffers:
    weights: steps * (gpus * (gpus - 1) / 2 + gpus * i)
    scores: 10 * i
