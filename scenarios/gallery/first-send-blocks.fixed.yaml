scenario: 1
description: >-
  Both hosts go through the two messages in the same order, so each send meets its receive.
devices: 2
cliques:
  forward: {id: 1}
  backward: {id: 2}
buffers:
  activation: {type: i32, count: 8, init: device + 1}
  gradient: {type: i32, count: 8, init: device + 1}
thunks:
  - send: {clique: forward, in: activation, peer: 1, stream: outgoing, when: device == 0}
  - recv: {clique: forward, out: activation, peer: 0, stream: incoming, when: device == 1}
  - send: {clique: backward, in: gradient, peer: 0, stream: outgoing, when: device == 1}
  - recv: {clique: backward, out: gradient, peer: 1, stream: incoming, when: device == 0}
expect:
  buffers: {activation: 1, gradient: 2}
