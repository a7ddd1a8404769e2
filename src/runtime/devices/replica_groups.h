// XLA's three ways of writing replica groups.
#ifndef RH_RUNTIME_DEVICES_REPLICA_GROUPS_H
#define RH_RUNTIME_DEVICES_REPLICA_GROUPS_H

#include "expression/scope.h"
#include "rehearse/groups.h"

// As a scenario spells them.
extern const char *const rh_group_mode_names[RH_GROUP_MODE_COUNT];

// rh_replica_groups_parse, with numbers that may use `constants`, into `arena`.
rh_status rh_replica_groups_read(rh_arena *arena, const rh_constants *constants, const char *text,
                                 rh_replica_groups *groups);

#endif
