// The places that ops and findings refer to in a run that has no job.
#ifndef RH_MOCK_FINDINGS_LOCATION_H
#define RH_MOCK_FINDINGS_LOCATION_H

#include "rehearse/result.h"

// Adds a thunk of no program to the result. It has only its `info`, whose texts are copied.
rh_status rh_location_add(rh_result *result, const rh_thunk_info *info, rh_thunk **location);

#endif
