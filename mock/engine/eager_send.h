// Sends that end without their receive, as `send_buffering` allows. What such a send leaves behind
// is a parcel: a copy of the call and of its data, which the receive is matched with later.
#ifndef RH_MOCK_ENGINE_EAGER_SEND_H
#define RH_MOCK_ENGINE_EAGER_SEND_H

#include "mock/engine/call.h"

// Ends a send that has started and has no receive, if there is room for it.
rh_status rh_buffering_offer(rh_world *world, rh_call *send, bool *is_taken);

// The earliest parcel for a receive, or NULL.
rh_call *rh_buffering_take(rh_world *world, const rh_call *receive);

void rh_parcel_release(rh_world *world, rh_call *call);

#endif
