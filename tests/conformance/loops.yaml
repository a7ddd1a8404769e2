scenario: 1
description: >
  Loops of collectives alone, which a real backend may submit as a recorded list, beside loops that look
  like them and whose turns differ.
devices: 2
buffers:
  a: {type: i32, count: 2, init: 1}
  b: {type: i32, count: 2}
  nested: {type: i32, count: 1, init: 1}
  sliced: {type: i32, count: 5, init: 1}
  some: {type: i32, count: 1, init: 1}
  skipped: {type: i32, count: 1, init: 1}
  inner: {type: i32, count: 1, init: 1}
  short: {type: i16, count: 1, init: 1}
  rooted: {type: i32, count: 1, init: 1}
thunks:
  - repeat: {times: 5, do: [all_reduce: {in: a, out: b}, all_reduce: {in: b, out: a}]}
  - repeat: {times: 5, as: n, do: [repeat: {times: n, do: [all_reduce: {in: nested}]}]}
  - repeat: {times: 5, as: n, do: [all_reduce: {in: "sliced[n:n + 1]"}]}
  - repeat: {times: 5, as: n, do: [all_reduce: {in: some, when: n < 3}]}
  - repeat: {times: 5, do: [all_reduce: {in: skipped}, all_reduce: {in: skipped, when: device > 1}]}
  - repeat: {times: 5, do: [sequential: {do: [all_reduce: {in: inner}]}]}
  - repeat: {times: 5, do: [all_reduce: {in: inner}, all_reduce: {in: short}, all_reduce: {in: inner}]}
  - repeat: {times: 5, as: n, do: [reduce: {in: rooted, root: n % 2}]}
expect:
  buffers:
    a: 1024
    nested: 1024
    sliced: 2
    some: 8
    skipped: 32
    inner: 32768
    short: 32
    rooted: 13 - 5 * device
