#include "rehearse/verdict.h"

const char *rh_verdict_name(rh_verdict verdict) {
  static const char *const names[] = {[RH_PASSED] = "passed",
                                      [RH_FAILED] = "failed",
                                      [RH_NOT_CHECKED] = "not checked",
                                      [RH_UNDECIDED] = "inconclusive"};
  return names[verdict];
}

rh_verdict rh_verdict_of(const rh_check *checks, size_t count) {
  bool occurs[RH_UNDECIDED + 1] = {0};
  for (size_t i = 0; i < count; i++)
    occurs[checks[i].verdict] = true;
  if (occurs[RH_FAILED])
    return RH_FAILED;
  return occurs[RH_PASSED] && !occurs[RH_UNDECIDED] ? RH_PASSED : RH_UNDECIDED;
}
