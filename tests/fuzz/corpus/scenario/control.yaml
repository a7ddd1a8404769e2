scenario: 1
devices: 2
buffers:
  n: {type: i32, count: 1, init: [[2], [2]]}
  m: {type: i32, count: 1, init: -1}
thunks:
  - while: {buffer: n, do: [combine: {in: m, out: n}]}
  - replica_id: {out: n}
  - conditional: {buffer: n, branches: [[send: {in: m, peer: 1}], [recv: {out: m, peer: 0}]]}
  - repeat:
      times: 3
      as: k
      do:
        - async_start: {as: a, do: [fill: {out: m, value: k}]}
        - async_done: {for: a, when: k < 3}
        - record: {event: e}
        - wait: {event: e, stream: s}
  - group: {do: [permute: {in: m, out: n, to: 1 - rank}]}
