// A profiler's trace may lack calls, and its sequence numbers too. This numbers each group's calls
// by their order and their times, and hands them to the matcher of trace/matching.h.
#ifndef RH_IMPORT_TORCH_PROFILER_PROFILE_ALIGNMENT_H
#define RH_IMPORT_TORCH_PROFILER_PROFILE_ALIGNMENT_H

#include "import/torch_profiler/profile/groups.h"

// Whether the two, which are of one group, could be one call. All-to-alls need only the same type,
// since each rank's sizes follow its data. A call with no count has no known type.
static inline bool rh_calls_agree(const rh_profile_call *a, const rh_profile_call *b) {
  const rh_call_signature *x = a->event.signature, *y = b->event.signature;
  if (x->kind == RH_THUNK_ALL_TO_ALL && y->kind == RH_THUNK_ALL_TO_ALL)
    return !x->count || !y->count || x->type == y->type;
  return rh_call_signatures_agree(x, y);
}

// The clocks must have been aligned. The calls of a match get the same count, type and root.
rh_status rh_profile_match_calls(rh_profile *profile);

#endif
