scenario: 1
description: A graph gives the values of its thunks, whether it is replayed or captured anew.
params: {gpus: 4}
devices: gpus
acquire: lazy
buffers:
  one: {type: i32, count: 4, init: 1}
  sum: {type: i32, count: 4}
  total: {type: i32, count: 4, init: 0}
  turns: {type: i32, count: 3}
thunks:
  - repeat:
      times: 3
      as: turn
      do:
        - graph:
            do:
              - async_start: {as: summing, do: [all_reduce: {in: one, out: sum}]}
              - async_done: {for: summing}
              - combine: {in: sum, out: total}
        - graph: {do: [fill: {out: "turns[turn:turn + 1]", value: 10 * turn}]}
expect:
  buffers: {total: 3 * gpus, turns: [0, 10, 20]}
