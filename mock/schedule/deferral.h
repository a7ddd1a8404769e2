// An abort or a fault may overtake work on the GPUs. So in a schedule of a job that has one, that
// work waits for a turn as hosts do, and so does a fault that has a time. See scheduler.h.
#ifndef RH_MOCK_SCHEDULE_DEFERRAL_H
#define RH_MOCK_SCHEDULE_DEFERRAL_H

#include "mock/engine/match.h"

// One of the three is set, as the kind of its candidate's turn says.
typedef struct rh_grouped_call {
  rh_match *matches; // whole ones of a clique or a route, in order, linked by their `end` tasks
  rh_call *launch;
  const rh_fault *fault;

  rh_match *last_match;
  rh_key key;
  uint64_t visit;
} rh_grouped_call;

// Whether that call's match waits for a turn once it is whole. A buffered send ends without a
// match, so then a launch with messages waits instead, before it starts.
static inline bool rh_defers_match(const rh_engine *engine, const rh_call *call) {
  return engine->state.turns.orders_teardown &&
         !(rh_call_is_message(call) && engine->state.assumed.values[RH_SEND_BUFFERING]);
}

bool rh_defers_launch(const rh_engine *engine, const rh_call *launch);

rh_status rh_defer_match(rh_engine *engine, rh_match *match);
rh_status rh_defer_launch(rh_engine *engine, rh_call *launch);
rh_status rh_defer_fault(rh_engine *engine, const rh_fault *fault);

// What waits for a turn, or NULL. The call has started, and the object is a launch or a fault.
rh_grouped_call *rh_deferred_of_call(const rh_engine *engine, const rh_call *call);
rh_grouped_call *rh_deferred_of(const rh_engine *engine, const void *object);

// A fault with an earlier time that has yet to strike, or NULL.
rh_grouped_call *rh_deferred_before(const rh_engine *engine, const rh_grouped_call *deferred);

// Whether an abort, a loss or the end of a device's programs has left it with nothing to do.
bool rh_deferred_is_void(const rh_engine *engine, const rh_grouped_call *deferred);

// Lets it happen now, and frees it.
rh_status rh_deferred_release(rh_engine *engine, rh_grouped_call *deferred);

#endif
