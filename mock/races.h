// Finds accesses that nothing orders, from the slices that thunks declare.
#ifndef RH_MOCK_RACES_H
#define RH_MOCK_RACES_H

#include "mock/call.h"

typedef struct rh_touch {
  const rh_call *call; // NULL for a host's read
  rh_site site;
  uint64_t low;
  uint64_t high;
  uint32_t buffer;
  bool writes;
} rh_touch;

// Keeps the call's accesses until its launch.
rh_status rh_races_note(rh_world *world, const rh_call *call, const rh_operation *operation);

// Checks them, as the launch is enqueued.
rh_status rh_races_check_launch(const rh_call *launch);

// The host reads the first element of a region.
rh_status rh_races_check_look(rh_virtual_host *host, const rh_thunk *thunk,
                              const rh_region *region);

#endif
