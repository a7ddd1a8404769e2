scenario: 1
description: >-
  The root is the position in the clique of the device that loaded the weights.
devices: 4
cliques:
  wired: [[2, 0, 3, 1]]
buffers:
  weights: {type: i32, count: 8, init: "device == 0 ? 7 : 0"}
thunks:
  - broadcast: {clique: wired, in: weights, root: 1}
expect:
  buffers: {weights: 7}
