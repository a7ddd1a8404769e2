scenario: 1
description: Rows are split from the world by themselves, columns by force, in processes of two.
devices: 4
processes: 2
cliques:
  rows: "[2,2]<=[4]"
  columns: {groups: "[2,2]<=[2,2]T(1,0)", id: 1, split_from: world}
buffers:
  x: {type: i32, count: 3, init: 1 << device}
thunks:
  - all_reduce: {clique: rows, in: "x[0:1]"}
  - all_reduce: {clique: columns, in: "x[1:2]"}
  - all_reduce: {in: "x[2:3]"}
expect:
  buffers:
    x: [[3, 5, 15], [3, 10, 15], [12, 5, 15], [12, 10, 15]]
