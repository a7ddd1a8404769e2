#include "cli/verdict.h"

#include "store/statement.h"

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

rh_exit rh_exit_of_verdict(rh_verdict verdict) {
  return forms[verdict].exit;
}

rh_exit rh_exit_of(const rh_result *result) {
  const bool has_broken = result->code == RH_UNIMPLEMENTED || result->code == RH_UNAVAILABLE;
  return has_broken && !result->passed ? RH_EXIT_FAILED
                                       : rh_exit_of_verdict(rh_result_verdict(result));
}

static rh_verdict verdict_named(const char *name) {
  for (rh_verdict verdict = RH_PASSED; name && verdict < RH_UNDECIDED; verdict++)
    if (strcmp(name, rh_verdict_name(verdict)) == 0)
      return verdict;
  return RH_UNDECIDED;
}

rh_verdict rh_conclusion_of(const json_t *subject) {
  return verdict_named(rh_row_text(subject, "conclusion"));
}

rh_verdict rh_verdict_of_row(const json_t *check) {
  return verdict_named(rh_row_text(check, "verdict"));
}

const char *rh_verdict_word(rh_verdict verdict) {
  return forms[verdict].word;
}

rh_style rh_verdict_style(rh_verdict verdict) {
  return forms[verdict].style;
}
