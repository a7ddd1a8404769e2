// Says what a hang depends on, by running the job again under more permissive assumptions.
#ifndef RH_RUN_HANG_CONDITIONS_H
#define RH_RUN_HANG_CONDITIONS_H

#include "run/run.h"

// Adds a line to the deadlock of `result`, which came from that request. The backend must be free.
rh_status rh_explain_hang(const rh_run_request *request, rh_result *result);

#endif
