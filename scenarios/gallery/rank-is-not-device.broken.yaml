scenario: 1
description: >-
  The clique lists its devices in the order of the wiring, and `root` is given a device's id. A
  root is a rank, so the weights come from the wrong device.
devices: 4
cliques:
  wired: [[2, 0, 3, 1]]
buffers:
  weights: {type: i32, count: 8, init: "device == 0 ? 7 : 0"}
thunks:
  - broadcast: {clique: wired, in: weights, root: 0}
expect:
  findings: [wrong_value]
  buffers: {weights: 7}
