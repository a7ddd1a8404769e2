// Keeps a deadlock's wait graph in the result, folded until it can be drawn.
#ifndef RH_MOCK_WAITS_H
#define RH_MOCK_WAITS_H

#include "mock/crowds.h"

// Sets some nodes of a cycle apart from their crowds.
rh_status rh_keep_waits(rh_crowds *crowds, rh_context *context, rh_result *result);

#endif
