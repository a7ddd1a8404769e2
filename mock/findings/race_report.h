// Races and undefined reads, in words. Each pair of thunks gives one finding, for all devices.
#ifndef RH_MOCK_FINDINGS_RACE_REPORT_H
#define RH_MOCK_FINDINGS_RACE_REPORT_H

#include "mock/checkers/race_detector.h"
#include "runtime/job/overlap.h"

// `earlier` has a call only if both are of one launch.
rh_status rh_report_race(const rh_virtual_host *host, const rh_memory_access *earlier,
                         const rh_memory_access *later);

// The call's own input and output overlap, and not in place.
rh_status rh_report_overlap(const rh_call *call, bool can_be_in_place, rh_range in, rh_range out);

// A branch or a loop has read an element that is undefined for the reason `why`.
rh_status rh_report_undefined(const rh_virtual_host *host, const rh_thunk *thunk,
                              const rh_region *region, const char *why);

// Adds what has been reported to the result.
rh_status rh_hazards_submit(rh_engine *engine);

#endif
