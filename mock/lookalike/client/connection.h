// A client's connections to the server. The interface of CUDA and NCCL leaves no room for a
// context, so they are globals, and the process ends if they fail.
#ifndef RH_MOCK_LOOKALIKE_CLIENT_CONNECTION_H
#define RH_MOCK_LOOKALIKE_CLIENT_CONNECTION_H

#include "mock/lookalike/protocol/messages.h"

// Has the server make the call, and returns its result.
int rh_request_call(uint32_t call, const rh_call_arguments *arguments);

// Returns whether the process runs under `rehearse exec`.
bool rh_is_under_exec(void);

#endif
