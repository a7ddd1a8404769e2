// What calls do to the bytes. An output with no address, as most of the simulator's, is skipped.
#ifndef RH_MOCK_PAYLOAD_PAYLOAD_H
#define RH_MOCK_PAYLOAD_PAYLOAD_H

#include "mock/payload/rounding_tracker.h"

typedef struct rh_payload {
  rh_observer observer;
  rh_rounding_tracker rounding;
} rh_payload;

// From now on each call acts as it ends, as if it read every input before it wrote any output.
void rh_payload_attach(rh_payload *payload, rh_engine *engine);

#endif
