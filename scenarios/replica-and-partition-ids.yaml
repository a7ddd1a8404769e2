scenario: 1
description: >-
  Devices look up their replica and partition, and gather the ids under each of XLA's group modes.
  The same groups, all ids in one, mean other devices in each mode.
params:
  gpus: 8
  shards: "min(gpus, 2)" # partitions; must divide gpus
  copies: gpus / shards # replicas
devices: {replicas: copies, partitions: shards}
cliques:
  across_replicas: {groups: "[1,copies]<=[copies]", mode: cross_replica} # one for each partition
  across_partitions: {groups: "[1,shards]<=[shards]", mode: cross_partition} # one for each replica
  across_both: {groups: "[1,copies]<=[copies]", mode: cross_replica_and_partition}
buffers:
  my_replica: {type: u32, count: 1}
  my_partition: {type: u32, count: 1}
  replica_ids: {type: u32, count: copies}
  partition_ids: {type: u32, count: shards}
  replica_sum: {type: u32, count: 1}
thunks:
  - replica_id: {out: my_replica}
  - partition_id: {out: my_partition}
  - all_gather: {clique: across_replicas, in: my_replica, out: replica_ids}
  - all_gather: {clique: across_partitions, in: my_partition, out: partition_ids}
  - all_reduce: {clique: across_both, in: my_replica, out: replica_sum}
expect:
  buffers:
    my_replica: device / shards
    my_partition: device % shards
    replica_ids: i
    partition_ids: i
    replica_sum: shards * copies * (copies - 1) / 2
