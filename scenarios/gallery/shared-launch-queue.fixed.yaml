scenario: 1
description: >-
  One thread issues both calls, in the same order on every device.
devices: 2
assume: {launch_queue: 8}
acquire: lazy
cliques:
  control: {id: 1}
buffers:
  rate: {type: i32, count: 1, init: 5}
  gradient: {type: i32, count: 8, init: 1}
thunks:
  - all_reduce: {in: gradient}
  - broadcast: {clique: control, in: rate, stream: side}
  - repeat: {times: 12, do: [compute: {time: 10us, in: [gradient]}]}
  - repeat: {times: 12, stream: side, do: [compute: {time: 10us, in: [rate]}]}
expect:
  buffers: {gradient: 2, rate: 5}
