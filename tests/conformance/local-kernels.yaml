scenario: 1
description: Ids, fills and branches, which need no clique. An index out of range is the last branch.
devices: {replicas: 2, partitions: 2, assignment: [[0, 2], [1, 3]]}
buffers:
  ids: {type: u32, count: 2}
  index: {type: i32, count: 1, init: [[0], [1], [7], [-1]]}
  flag: {type: pred, count: 1, init: partition}
  taken: {type: i32, count: 2}
thunks:
  - sequential:
      do:
        - replica_id: {out: "ids[0:1]"}
        - partition_id: {out: "ids[1:2]"}
  - conditional:
      buffer: index
      branches:
        - - fill: {out: "taken[0:1]", value: 10}
        - - fill: {out: "taken[0:1]", value: 11}
        - - fill: {out: "taken[0:1]", value: 12}
  - conditional:
      buffer: flag
      branches:
        - - fill: {out: "taken[1:2]", value: 20}
        - - fill: {out: "taken[1:2]", value: 21}
expect:
  buffers:
    ids: [[0, 0], [0, 1], [1, 0], [1, 1]]
    taken: [[10, 21], [11, 20], [12, 21], [12, 20]]
