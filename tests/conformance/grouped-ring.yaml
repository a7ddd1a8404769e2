scenario: 1
description: In a group all ranks may send first, and messages to one peer arrive in order.
devices: 3
buffers:
  x: {type: i64, count: 3, init: 10 * device + i}
  y: {type: i64, count: 3}
thunks:
  - group:
      do:
        - send: {in: "x[0:1]", peer: (rank + 1) % ranks, label: first}
        - send: {in: "x[1:2]", peer: (rank + 1) % ranks, label: second}
        - send: {in: "x[2:3]", peer: rank}
        - recv: {out: "y[0:1]", peer: (rank - 1) % ranks, label: first}
        - recv: {out: "y[1:2]", peer: (rank - 1) % ranks, label: second}
        - recv: {out: "y[2:3]", peer: rank}
expect:
  buffers:
    y: [[20, 21, 2], [0, 1, 12], [10, 11, 22]]
