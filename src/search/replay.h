// Runs a job in the order of a schedule.
#ifndef RH_SEARCH_REPLAY_H
#define RH_SEARCH_REPLAY_H

#include "run/run.h"

// Like rh_replay. The schedule overrides the assumptions and the choices of the request's mode.
rh_status rh_replay_in_mode(rh_run_request request, const rh_schedule *schedule,
                            rh_result **result);

#endif
