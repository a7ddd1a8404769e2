// Finds the error of which a job died, among those that followed from it.
#ifndef RH_DIAGNOSE_FAILURE_H
#define RH_DIAGNOSE_FAILURE_H

#include "trace/evidence.h"

// Gives NULL if no rank failed by itself. `ranks` are those that failed in the same way.
rh_status rh_first_error_find(const rh_trace *trace, const rh_fact **first, rh_device_set *ranks);

// Gives the first sign that the job was told to end, or NULL.
const rh_fact *rh_first_stop_find(const rh_trace *trace);

bool rh_stop_precedes_timeouts(const rh_trace *trace);

#endif
