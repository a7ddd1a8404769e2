// Elements that nothing wrote, followed as the payload would move. Only the buffers that an
// expectation, a branch or a loop depends on are followed, and it needs none of their values.
#ifndef RH_MOCK_CHECKERS_UNINITIALIZED_H
#define RH_MOCK_CHECKERS_UNINITIALIZED_H

#include "mock/engine/match.h"

// NULL for a region that is empty, or whose buffer is not followed.
rh_status rh_holes_of(rh_device *device, const rh_region *region, rh_spans **holes);

// Each is called as the work ends.
rh_status rh_holes_run_kernel(rh_world *world, const rh_call *call);
rh_status rh_holes_exchange(rh_world *world, const rh_match *match);
rh_status rh_holes_abandon(rh_world *world, const rh_call *call);

// A watcher's `find_undefined`.
void rh_holes_find(rh_device *device, rh_region *region, rh_phrase *why);

#endif
