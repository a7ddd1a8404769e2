// Persistent sets, for the partial-order reduction. No run of the other enabled actions can
// conflict with a member, so every outcome is reached by taking some member first.
#ifndef RH_MOCK_SCHEDULE_PERSISTENT_SET_H
#define RH_MOCK_SCHEDULE_PERSISTENT_SET_H

#include "mock/schedule/scheduler.h"

// Marks the set that grows from `initial`, and returns its size. It gives up with SIZE_MAX past
// `most`, or if a member waits for something that any host might bring about.
size_t rh_persistent_set_mark(rh_scheduler *scheduler, const rh_enabled_action *initial,
                              size_t most);

// Whether the action is in the set that was marked last.
bool rh_persistent_set_has(const rh_scheduler *scheduler, const rh_enabled_action *enabled);

#endif
