// What the suites of dumps and of logs both assert.
#ifndef TESTS_DIAGNOSE_DIAGNOSES_H
#define TESTS_DIAGNOSE_DIAGNOSES_H

#include "support/json_match.h"

// Diagnoses the folder `job`. `outcome` is that of the reproducer, or of the whole scenario where
// there is none, on the mock; and that of the imported scenario.
static inline void assert_diagnosis(int status, const char *pattern, const char *outcome) {
  assert_lines(shell_expecting(status, "rehearse diagnose job --json -o small.yaml"), pattern);
  if (!outcome)
    return;
  const rh_short_string run = rh_format("{'outcome': '%s'}", outcome);
  const int ending = strcmp(outcome, "completed") != 0;
  assert_lines(shell_expecting(ending, "rehearse run small.yaml --json"), run.text);
  shell_expecting(0, "rehearse import job -o whole.yaml");
  assert_lines(shell_expecting(ending, "rehearse run whole.yaml --backend sim --json"), run.text);
}

static inline void start_job(void) {
  shell_expecting(0, "rm -rf job && mkdir job");
}

// Leaves out the id of the run, which differs each time.
static inline const char *screen(int status) {
  return shell_expecting(status,
                         "rehearse diagnose job >screen; s=$?; grep -v ^Recorded screen; exit $s")
      .out;
}

#endif
