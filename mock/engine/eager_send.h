// Sends that end without their receive, as `send_buffering` allows. What such a send leaves behind
// is an eager message: a copy of the call and of its data, which the receive is matched with later.
#ifndef RH_MOCK_ENGINE_EAGER_SEND_H
#define RH_MOCK_ENGINE_EAGER_SEND_H

#include "mock/engine/call.h"

// Ends a send that has started and has no receive, if there is room for it.
rh_status rh_eager_send_offer(rh_engine *engine, rh_call *send, bool *is_taken);

// The earliest eager message for a receive, or NULL.
rh_call *rh_eager_send_take(rh_engine *engine, const rh_call *receive);

rh_status rh_eager_message_release(rh_engine *engine, rh_call *call);

#endif
