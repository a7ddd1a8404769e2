scenario: 1
description: >-
  Two stages send on one stream and receive on another, so the GPUs could do both at once. But the
  first send to a peer holds the host until the peer calls its receive, and both hosts send first.
devices: 2
cliques:
  forward: {id: 1}
  backward: {id: 2}
buffers:
  activation: {type: i32, count: 8, init: device + 1}
  gradient: {type: i32, count: 8, init: device + 1}
thunks:
  - send: {clique: forward, in: activation, peer: 1, stream: outgoing, when: device == 0}
  - send: {clique: backward, in: gradient, peer: 0, stream: outgoing, when: device == 1}
  - recv: {clique: forward, out: activation, peer: 0, stream: incoming, when: device == 1}
  - recv: {clique: backward, out: gradient, peer: 1, stream: incoming, when: device == 0}
expect: {outcome: deadlock, findings: [deadlock]}
