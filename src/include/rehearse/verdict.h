// What was asked of a run, a search or a comparison, and what was established of it.
#ifndef REHEARSE_VERDICT_H
#define REHEARSE_VERDICT_H

#include "rehearse/types.h"

RH_BEGIN_DECLARATIONS

typedef enum rh_verdict {
  RH_PASSED,
  RH_FAILED,
  RH_NOT_CHECKED, // the backend by its nature does not judge it, as the simulator does no values
  RH_UNDECIDED,   // it should have been judged, and could not be
} rh_verdict;

// One thing that was asked.
typedef struct rh_check {
  const char *subject; // such as "outcome", "findings", "time", or "buffer " and a slice
  rh_verdict verdict;
  const char *detail;
  uint64_t wrong_elements; // of a buffer, over all devices
  uint32_t line;           // of a buffer's expectation; otherwise 0
  rh_reason reason;        // the limit that left it undecided, if `detail` names one
  const char *buffer;      // the name of the buffer that it is about, or NULL
} rh_check;

// "passed", "failed", "not checked" or "inconclusive".
const char *rh_verdict_name(rh_verdict verdict);

// The verdict on the whole, which is never RH_NOT_CHECKED. One failure fails it. It passes only if
// something passed and nothing is undecided.
rh_verdict rh_verdict_of(const rh_check *checks, size_t count);

RH_END_DECLARATIONS

#endif
