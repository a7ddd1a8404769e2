// A profiler's trace may lack calls, and its sequence numbers too. This numbers each group's calls
// by their order and their times, and hands them to the matcher of trace/matching.h.
#ifndef RH_IMPORT_TORCH_PROFILER_PROFILE_ALIGNMENT_H
#define RH_IMPORT_TORCH_PROFILER_PROFILE_ALIGNMENT_H

#include "import/torch_profiler/profile/groups.h"

// Whether NCCL could have matched the two, which are of one group. Any two all-to-alls agree, since
// each rank's sizes follow its data.
static inline bool rh_calls_agree(const rh_profile_call *a, const rh_profile_call *b) {
  return (a->reported.kind == RH_THUNK_ALL_TO_ALL && b->reported.kind == RH_THUNK_ALL_TO_ALL) ||
         rh_call_signatures_agree(a->event.signature, b->event.signature);
}

// The clocks must have been aligned. The calls of a match get the same count, type and root.
rh_status rh_profile_match_calls(rh_profile *profile);

#endif
