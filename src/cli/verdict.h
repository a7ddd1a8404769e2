// The word and the exit status that a verdict earns, which are the same for every command.
#ifndef RH_CLI_VERDICT_H
#define RH_CLI_VERDICT_H

#include "cli/command.h"
#include "cli/print/output.h"
#include "rehearse/result.h"

rh_exit rh_exit_of_verdict(rh_verdict verdict);

// The same, unless the backend itself failed.
rh_exit rh_exit_of(const rh_result *result);

// Of a stored run or a comparison, from its `conclusion`.
rh_verdict rh_conclusion_of(const json_t *subject);

// Of one of their checks, from its `verdict`.
rh_verdict rh_verdict_of_row(const json_t *check);

// "PASS", "FAIL" or "OPEN".
const char *rh_verdict_word(rh_verdict verdict);

rh_style rh_verdict_style(rh_verdict verdict);

#endif
