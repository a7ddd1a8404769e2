scenario: 1
devices: 2
acquire: lazy
assume: {runtime_connect: true, abort_waits_for_device: true, launch_queue: 4}
buffers: {x: {count: 4, init: 1}, y: {count: 4}}
thunks:
  - repeat:
      times: 3
      as: n
      do:
        - graph:
            source: "train.py:27"
            do:
              - all_reduce: {in: x, algorithm: tree, protocol: ll, time: "n ? 5us : -1"}
              - record: {event: e}
              - wait: {event: e, stream: s}
              - permute: {in: x, out: y, to: 1 - rank, stream: s}
        - group: {do: [sync: {}, abort: {}]}
