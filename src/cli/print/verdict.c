#include "cli/print/verdict.h"

#include "backends/backends.h"

static const struct {
  const char *word;
  rh_style style;
  rh_exit exit;
} forms[] = {
    [RH_PASSED] = {"PASS", RH_GOOD, RH_EXIT_AS_EXPECTED},
    [RH_FAILED] = {"FAIL", RH_BAD, RH_EXIT_UNEXPECTED},
    [RH_NOT_CHECKED] = {"OPEN", RH_DOUBTFUL, RH_EXIT_INCONCLUSIVE},
    [RH_UNDECIDED] = {"OPEN", RH_DOUBTFUL, RH_EXIT_INCONCLUSIVE},
};

rh_exit rh_more_severe_exit(rh_exit a, rh_exit b) {
  static const int weights[] = {[RH_EXIT_INCONCLUSIVE] = 1,
                                [RH_EXIT_UNEXPECTED] = 2,
                                [RH_EXIT_FAILED] = 3,
                                [RH_EXIT_BAD_INPUT] = 4};
  return weights[b] > weights[a] ? b : a;
}

rh_exit rh_exit_of_verdict(rh_verdict verdict) {
  return forms[verdict].exit;
}

rh_exit rh_exit_of(const rh_result *result) {
  return rh_backend_has_failed(result) ? RH_EXIT_FAILED
                                       : rh_exit_of_verdict(rh_result_verdict(result));
}

const char *rh_verdict_word(rh_verdict verdict) {
  return forms[verdict].word;
}

rh_style rh_verdict_style(rh_verdict verdict) {
  return forms[verdict].style;
}
