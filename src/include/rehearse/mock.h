// Virtual GPUs that hold real values.
#ifndef REHEARSE_MOCK_H
#define REHEARSE_MOCK_H

#include "rehearse/backend.h"

RH_BEGIN_DECLARATIONS

// Registers the collectives "mock" and "stub" for the platform "mock". A context takes one mock at
// a time. The caller destroys it.
rh_status rh_mock_create(rh_context *context, rh_backend **backend);

RH_END_DECLARATIONS

#endif
