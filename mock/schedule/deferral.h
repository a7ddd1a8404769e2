// An abort or a fault may overtake work on the GPUs. So in a job that has one, transfers, launches
// and timed faults are deferred, and become actions of the schedule.
#ifndef RH_MOCK_SCHEDULE_DEFERRAL_H
#define RH_MOCK_SCHEDULE_DEFERRAL_H

#include "mock/engine/match.h"
#include "mock/schedule/scheduler.h"

// One of the first three fields is set.
typedef struct rh_deferred {
  rh_match *matches; // complete ones of a clique or a route, in order, linked by their `end` tasks
  rh_call *launch;
  const rh_fault *fault;

  rh_match *last_match;
  rh_key key;
  uint64_t visit;
} rh_deferred;

// The observer's `launch_ready` and `match_ready`.
rh_status rh_defer_launch(rh_observer *self, rh_call *launch, bool *is_deferred);
rh_status rh_defer_match(rh_observer *self, rh_match *match, bool *is_deferred);

rh_status rh_defer_fault(rh_scheduler *scheduler, const rh_fault *fault);

// These return what is deferred, or NULL. The call has started, and the object is a launch or a
// fault.
rh_deferred *rh_deferred_of_call(const rh_scheduler *scheduler, const rh_call *call);
rh_deferred *rh_deferred_of(const rh_scheduler *scheduler, const void *object);

// A fault with an earlier time that has yet to strike, or NULL.
rh_deferred *rh_deferred_before(const rh_scheduler *scheduler, const rh_deferred *deferred);

// Whether an abort, a loss or the end of a device's programs has left it with nothing to do.
bool rh_deferred_is_obsolete(const rh_scheduler *scheduler, const rh_deferred *deferred);

// Makes it happen now, and frees it.
rh_status rh_deferred_release(rh_scheduler *scheduler, rh_deferred *deferred);

#endif
