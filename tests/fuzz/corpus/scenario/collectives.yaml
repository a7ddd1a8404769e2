scenario: 1
params: {n: 4}
devices: {replicas: 2, partitions: 2, assignment: [[0, 9], [1, 3]]}
cliques:
  a: "[2,2]<=[n]"
  b: {groups: [[1, 0]], mode: cross_replica, split_from: world, id: 0}
buffers:
  x: &x {type: bf16, count: n, init: device + i}
  y: {<<: *x, init: [1, 2, 3, 4]}
thunks:
  - all_reduce: {in: x, op: avg, clique: a, label: l}
  - reduce: {in: x, out: y, root: 1, clique: b}
  - broadcast: {in: y}
  - all_gather: {in: "x[:1]", out: y}
  - reduce_scatter: {in: y, out: "x[3:]", op: max}
  - all_to_all: {in: x, out: y}
  - permute: {in: x, out: y, pairs: [[0, 1], [1, 2]]}
expect: {buffers: {x: [{where: i > 1, equals: 2, tolerance: 0.5}]}, time: {max: 1s}}
