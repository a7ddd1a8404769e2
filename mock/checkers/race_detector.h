// Finds accesses that nothing orders, from the slices that thunks declare.
#ifndef RH_MOCK_CHECKERS_RACE_DETECTOR_H
#define RH_MOCK_CHECKERS_RACE_DETECTOR_H

#include "mock/engine/call.h"

typedef struct rh_memory_access {
  const rh_call *call; // NULL for a host's read
  rh_site site;
  uint64_t low;
  uint64_t high;
  uint32_t buffer;
  bool writes;
  bool is_with_itself;   // it is of a message from a rank to itself
  const void *operation; // the same for a call's input and output
} rh_memory_access;

typedef rh_status rh_collision_function(void *state, const rh_memory_access *earlier,
                                        const rh_memory_access *later);

// Finds accesses that cannot be made at once, as those of a group are. It reorders them.
rh_status rh_accesses_collide(rh_memory_access *touches, size_t count,
                              rh_collision_function *report, void *state);

// Holds the call's input against its output, and keeps its accesses until its launch.
rh_status rh_races_note(rh_engine *engine, const rh_call *call, const rh_operation *operation);

// Checks them, as the launch is enqueued.
rh_status rh_races_check_launch(const rh_call *launch);

// The host reads the first element of a region.
rh_status rh_races_check_look(rh_virtual_host *host, const rh_thunk *thunk,
                              const rh_region *region);

#endif
