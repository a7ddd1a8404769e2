scenario: 1
description: Each mode gathers device ids, which shows its members in rank order.
devices: {replicas: 2, partitions: 2, assignment: [[2, 0], [3, 1]]}
cliques:
  replicas: {groups: "{{1,0}}", mode: cross_replica}
  partitions: {groups: "[1,2]<=[2]", mode: cross_partition}
  both: {groups: [[1, 0]], mode: cross_replica_and_partition}
  flat: {groups: "mesh['x'=2,'y'=2] {'y','x'}", mode: flattened_id}
buffers:
  id: {type: i32, count: 1, init: device}
  of_replicas: {type: i32, count: 2}
  of_partitions: {type: i32, count: 2}
  of_both: {type: i32, count: 4}
  of_flat: {type: i32, count: 4}
thunks:
  - all_gather: {clique: replicas, in: id, out: of_replicas}
  - all_gather: {clique: partitions, in: id, out: of_partitions}
  - all_gather: {clique: both, in: id, out: of_both}
  - all_gather: {clique: flat, in: id, out: of_flat}
expect:
  buffers:
    of_replicas: [[3, 2], [1, 0], [3, 2], [1, 0]]
    of_partitions: [[2, 0], [2, 0], [3, 1], [3, 1]]
    of_both: [3, 1, 2, 0]
    of_flat: [2, 3, 0, 1]
