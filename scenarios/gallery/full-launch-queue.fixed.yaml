scenario: 1
description: >-
  The send is issued before anything that waits for its effect.
devices: 2
assume: {launch_queue: 16}
cliques:
  control: {id: 1}
buffers:
  rate: {type: i32, count: 1, init: 5 + device}
  gradient: {type: i32, count: 8, init: 1}
thunks:
  # The first calls make the connections.
  - all_reduce: {in: gradient, op: max}
  - send: {clique: control, in: rate, peer: 1, when: device == 0}
  - recv: {clique: control, out: rate, peer: 0, when: device == 1}
  - send: {clique: control, in: rate, peer: 1, stream: side, when: device == 0}
  - recv: {clique: control, out: rate, peer: 0, when: device == 1}
  - all_reduce: {in: gradient}
  - repeat: {times: 32, do: [compute: {time: 10us, in: [gradient]}]}
expect:
  buffers: {rate: 5, gradient: 2}
