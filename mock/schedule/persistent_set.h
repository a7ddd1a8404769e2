// A persistent set of candidates: no run of the others alone can get in the way of any of them, so
// every ending is reached by taking one of them first. It is found at a fork, when nothing can run.
#ifndef RH_MOCK_SCHEDULE_PERSISTENT_SET_H
#define RH_MOCK_SCHEDULE_PERSISTENT_SET_H

#include "mock/schedule/scheduler.h"

// Marks the set that grows from `seed`, and returns its size. It gives up with SIZE_MAX past
// `most`, or if a member waits for something that any host might bring about.
size_t rh_persistent_set_mark(rh_scheduler *scheduler, const rh_enabled_action *seed, size_t most);

// Whether it is in the set that was marked last.
bool rh_persistent_set_has(const rh_scheduler *scheduler, const rh_enabled_action *candidate);

#endif
