// Finds which calls met, and how long their transfer took.
#ifndef RH_IMPORT_TORCH_PROFILER_MATCHING_H
#define RH_IMPORT_TORCH_PROFILER_MATCHING_H

#include "import/torch_profiler/groups.h"

// Whether NCCL could have matched the two, which are of one group.
bool rh_calls_agree(const rh_profile_call *a, const rh_profile_call *b);

// Calls meet in order. Where a trace has lost one, the times show which, so the clocks must have
// been aligned. The calls of a match are given the same count, type and root.
rh_status rh_profile_match_calls(rh_profile *profile);

#endif
