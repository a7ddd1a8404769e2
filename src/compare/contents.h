// Compares what one buffer held in two runs.
#ifndef RH_COMPARE_CONTENTS_H
#define RH_COMPARE_CONTENTS_H

#include "base/text.h"
#include "rehearse/result.h"

#define RH_NO_INDEX UINT64_MAX

typedef struct rh_contents_verdict {
  rh_verdict verdict;    // RH_UNDECIDED if a sample shows no difference
  uint64_t index;        // of the element that differs, or RH_NO_INDEX
  rh_short_string place; // "[5]", "[0:64]" or nothing
  rh_short_string what;  // "is 1 against 2"
} rh_contents_verdict;

// The contents have the same type and count, and different digests. Elements agree within the
// relative `bound`.
rh_status rh_compare_contents(rh_arena *scratch, rh_contents a, rh_contents b, double bound,
                              rh_contents_verdict *judged);

#endif
