scenario: 1
description: All devices loop until the last has finished, since they agree through an all-reduce.
devices: 3
buffers:
  left: {type: i32, count: 1, init: device + 1}
  minus_one: {type: i32, count: 1, init: -1}
  goes_on: {type: i32, count: 1, init: 1}
  turns: {type: i32, count: 1, init: 0}
thunks:
  - while:
      buffer: goes_on
      do:
        - combine: {in: minus_one, out: left}
        - combine: {in: minus_one, out: turns}
        - all_reduce: {in: left, out: goes_on, op: max}
  - conditional:
      buffer: goes_on
      branches:
        - - all_reduce: {in: turns}
        - - broadcast: {in: left}
expect:
  buffers:
    left: [[-2], [-1], [0]]
    turns: -9
