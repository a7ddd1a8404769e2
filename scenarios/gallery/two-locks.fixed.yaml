scenario: 1
description: >-
  Both programs mention the cliques in one order, so they lock them in one order.
devices: 2
processes: 1
cliques:
  model: {id: 1}
  data: {id: 2}
buffers:
  activation: {type: i32, count: 8, init: 1}
  gradient: {type: i32, count: 8, init: 1}
  logits: {type: i32, count: 8, init: 1}
  score: {type: i32, count: 1, init: 1}
programs:
  - name: train
    thunks:
      - all_reduce: {clique: model, in: activation}
      - all_reduce: {clique: data, in: gradient}
  - name: evaluate
    thunks:
      - all_reduce: {clique: model, in: logits}
      - all_reduce: {clique: data, in: score}
expect:
  buffers: {activation: 2, gradient: 2, logits: 2, score: 2}
