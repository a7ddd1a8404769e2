// Turns a client's request into the call that it asks for.
#ifndef RH_MOCK_LOOKALIKE_SERVER_DISPATCH_H
#define RH_MOCK_LOOKALIKE_SERVER_DISPATCH_H

#include "mock/lookalike/process.h"

// Takes the lock, makes the call for this thread's caller, and returns the order with its result.
rh_order rh_dispatch_call(rh_call_request *request);

#endif
