// What calls do to the bytes. An output with no address, as most of the simulator's, is skipped.
#ifndef RH_MOCK_PAYLOAD_PAYLOAD_H
#define RH_MOCK_PAYLOAD_PAYLOAD_H

#include "mock/engine/match.h"

// Both act as if every input were read before any output is written.
rh_status rh_payload_run_kernel(const rh_call *call);
rh_status rh_payload_exchange(const rh_match *match);

#endif
