scenario: 1
description: >-
  Device 0 issues its sum and then a long run of kernels behind it, and only then sends what
  device 1 needs before it joins the sum. The queue fills first, so the send is never issued.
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
  - recv: {clique: control, out: rate, peer: 0, when: device == 1}
  - all_reduce: {in: gradient}
  - repeat: {times: 32, do: [compute: {time: 10us, in: [gradient]}]}
  - send: {clique: control, in: rate, peer: 1, stream: side, when: device == 0}
expect: {outcome: deadlock, findings: [deadlock]}
