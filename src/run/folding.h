// When a run is folded, and when its result may stand for that of a run on all devices.
#ifndef RH_RUN_FOLDING_H
#define RH_RUN_FOLDING_H

#include "run/run.h"
#include "runtime/fold/fold.h"

// Finds the classes for that request on its virtual backend, or sets the fold's `is_refused`.
rh_status rh_find_fold(const rh_run_request *request, rh_fold *fold);

// Of a folded run. A finding or an error names devices, so only a run on all can word it.
bool rh_stands_for_all(const rh_result *result);

#endif
