// Finds the members of each call's process group.
#ifndef RH_IMPORT_TORCH_PROFILER_PROFILE_GROUPS_H
#define RH_IMPORT_TORCH_PROFILER_PROFILE_GROUPS_H

#include "import/torch_profiler/profile/profile.h"

// One traced member's calls on a group, in order.
typedef struct rh_call_list {
  uint32_t rank;
  uint32_t position;
  RH_VECTOR(rh_profile_call *) calls;
} rh_call_list;

// Sends from one rank to another are a group of their own: the sender, and then the receiver.
typedef struct rh_profile_group {
  rh_trace_group base;
  rh_call_list *lists; // `base.present` of them
  bool is_pair;
} rh_profile_group;

static inline rh_profile_group *rh_profile_group_at(const rh_profile *profile, size_t index) {
  return RH_CONTAINER(profile->trace.groups.items[index], rh_profile_group, base);
}

// Sets each call's `event`, and each group's `clique`.
rh_status rh_profile_find_groups(rh_profile *profile);

#endif
