// The word and the exit status of a verdict, which are the same for every command.
#ifndef RH_CLI_PRINT_VERDICT_H
#define RH_CLI_PRINT_VERDICT_H

#include "cli/print/output.h"
#include "rehearse/result.h"
#include "store/read_runs.h"

typedef enum rh_exit {
  RH_EXIT_AS_EXPECTED = 0,
  RH_EXIT_UNEXPECTED = 1,
  RH_EXIT_BAD_INPUT = 2,
  RH_EXIT_INCONCLUSIVE = 3,
  RH_EXIT_FAILED = 4,
} rh_exit;

// When several statuses apply, the program exits with the most severe.
rh_exit rh_more_severe_exit(rh_exit a, rh_exit b);

rh_exit rh_exit_of_verdict(rh_verdict verdict);

// Gives the status of the result's verdict, or RH_EXIT_FAILED if the backend itself failed.
rh_exit rh_exit_of(const rh_result *result);

// "PASS", "FAIL" or "OPEN".
const char *rh_verdict_word(rh_verdict verdict);

rh_style rh_verdict_style(rh_verdict verdict);

#endif
