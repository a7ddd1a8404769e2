scenario: 1
description: >
  A replayed graph with three streams, a group, scratch memory and a reduction that NCCL lacks, between
  work that is in no graph. After an abort it is captured anew.
params: {gpus: 3}
devices: gpus
acquire: lazy
buffers:
  ring: {type: i32, count: 2, init: device}
  next: {type: i32, count: 2}
  short: {type: i16, count: 3, init: 1}
  shifted: {type: i32, count: 5, init: i}
  step: {type: i32, count: 3}
  total: {type: i32, count: 3, init: 0}
thunks:
  - repeat:
      times: 2
      do:
        - repeat:
            times: gpus
            do:
              - graph:
                  do:
                    - group:
                        do:
                          - send: {in: ring, peer: (rank + 1) % ranks, stream: comm}
                          - recv: {out: next, peer: (rank - 1) % ranks, stream: comm}
                    - copy: {in: next, out: ring, stream: comm}
                    - all_reduce: {in: short, stream: comm}
                    - compute: {time: 50us, stream: side}
                    - fill: {out: step, value: i + device, stream: side}
                    - copy: {in: "shifted[0:4]", out: "shifted[1:5]"}
              - combine: {in: step, out: total}
        - sync: {}
        - barrier: {}
        - abort: {}
        - barrier: {}
expect:
  buffers: {ring: device, short: 729, shifted: 0, total: 2 * gpus * (i + device)}
