scenario: 1
description: >-
  Two programs lock the same two cliques, each in the order in which it first mentions them. If
  each takes its first before the other takes its second, both wait for ever.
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
  - name: pause # which is why a plain run is lucky
    thunks: [sleep: {time: 1ms}]
  - name: evaluate
    after: [pause]
    thunks:
      - all_reduce: {clique: data, in: score}
      - all_reduce: {clique: model, in: logits}
expect:
  outcome: [completed, deadlock]
