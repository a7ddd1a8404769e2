scenario: 1
description: >-
  A sum in two levels, over rows and columns of devices, gives what one sum over the world gives.
  The world is acquired first, because it is the largest, and the smaller cliques are split from it.
params:
  gpus: 8
  width: "min(gpus, 4)" # must divide gpus
  count: 256 # elements that each device of a row looks after
devices: gpus
cliques:
  # The rows cover the world exactly, so XLA's rule splits them from it unasked.
  row: "[gpus/width,width]<=[gpus]"
  # `split_from` asks for the same, and also holds under `acquire: lazy`.
  column: {groups: "[width,gpus/width]<=[gpus/width,width]T(1,0)", split_from: world}
buffers:
  input: {type: i64, count: width * count, init: device + i}
  part: {type: i64, count: count}
  in_levels: {type: i64, count: width * count}
  at_once: {type: i64, count: width * count}
thunks:
  - reduce_scatter: {clique: row, in: input, out: part}
  - all_reduce: {clique: column, in: part}
  - all_gather: {clique: row, in: part, out: in_levels}
  - all_reduce: {in: input, out: at_once}
expect:
  buffers:
    in_levels: &sum gpus * (gpus - 1) / 2 + gpus * i
    at_once: *sum
