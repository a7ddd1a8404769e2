// Elements that nothing wrote, followed as the payload would move. Only the buffers that an
// expectation, a branch or a loop depends on are followed, and it needs none of their values.
#ifndef RH_MOCK_CHECKERS_UNINITIALIZED_H
#define RH_MOCK_CHECKERS_UNINITIALIZED_H

#include "mock/engine/match.h"

// NULL for a region that is empty, or whose buffer is not followed.
rh_status rh_uninitialized_of(rh_device *device, const rh_region *region, rh_interval_map **holes);

// Each is called as the work ends.
rh_status rh_uninitialized_run_kernel(rh_engine *engine, const rh_call *call);
rh_status rh_uninitialized_exchange(rh_engine *engine, const rh_match *match);
rh_status rh_uninitialized_abandon(rh_engine *engine, const rh_call *call);

// A watcher's `find_undefined`.
void rh_uninitialized_find(rh_device *device, rh_region *region, rh_short_string *why);

#endif
