// XLA's replica groups, and the devices that they stand for under an assignment.
#ifndef REHEARSE_GROUPS_H
#define REHEARSE_GROUPS_H

#include "rehearse/assignment.h"

RH_BEGIN_DECLARATIONS

// What the ids in replica groups count.
typedef enum rh_group_mode {
  RH_FLATTENED_ID,                // replica * partitions + partition
  RH_CROSS_REPLICA,               // replicas; a group for each partition
  RH_CROSS_PARTITION,             // partitions; a group for each replica
  RH_CROSS_REPLICA_AND_PARTITION, // replicas, each with all its partitions
  RH_GROUP_MODE_COUNT,
} rh_group_mode;

// An HLO instruction's use_global_device_ids.
typedef enum rh_global_ids {
  RH_GLOBAL_IDS_LACKING, // all-to-all, broadcast and permute have no such attribute
  RH_GLOBAL_IDS_FALSE,
  RH_GLOBAL_IDS_TRUE,
} rh_global_ids;

rh_status rh_group_mode_of(bool has_channel_id, rh_global_ids global_ids, rh_group_mode *mode);

// Group g is ids[starts[g]] up to ids[starts[g + 1]]. No groups at all means one group of every
// replica or partition.
typedef struct rh_replica_groups {
  const uint32_t *ids;
  const uint32_t *starts;
  uint32_t count;
} rh_replica_groups;

// Reads a list `{{0,1},{2,3}}`, an iota `[2,4]<=[4,2]T(1,0)` or a mesh `mesh['x'=2,'y'=4] {'x'}`.
// The context owns the arrays.
rh_status rh_replica_groups_parse(rh_context *context, const char *text, rh_replica_groups *groups);

// All the groups of one collective, as devices in rank order. Stored once for all its devices.
typedef struct rh_device_groups {
  const rh_device_list *const *groups;
  uint32_t count;
  uint32_t largest;              // the most devices in a group
  bool is_even;                  // all groups have that many
  const rh_device_list *members; // every device that has a group, ascending
  const uint32_t *group_of_member;
  uint64_t fingerprint; // equal for the same groups, whatever their order or that of their devices
  // Equal only if the devices of each group have the same ranks too.
  uint64_t ranked_fingerprint;
} rh_device_groups;

// Refuses an empty group, a repeated id and an id that the mode does not have. Ids may be left out.
rh_status rh_device_groups_create(rh_context *context, const rh_assignment *assignment,
                                  const rh_replica_groups *groups, rh_group_mode mode,
                                  const rh_device_groups **device_groups);

// The group that holds `device`, or NULL.
const rh_device_list *rh_device_groups_find(const rh_device_groups *groups, rh_device_id device);

RH_END_DECLARATIONS

#endif
