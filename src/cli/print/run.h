// Prints stored runs for people. A run is the JSON object of rh_run_describe, which --json prints
// as it is.
#ifndef RH_CLI_PRINT_RUN_H
#define RH_CLI_PRINT_RUN_H

#include "cli/print/output.h"

// How many characters of a run's id are shown.
#define RH_SHORT_ID 8

// "count=1024 steps=2".
rh_short_string rh_format_parameters(const json_t *parameters);

// The same for a run's, without those derived from others. Of many, it names those that were set.
rh_short_string rh_format_run_parameters(const json_t *run);

// "3.2 ms (simulated clock)".
rh_short_string rh_format_run_time(const json_t *run);

// ", likely 2 ms to 3 ms", or nothing for a time that has no range or is exact.
rh_short_string rh_format_run_range(const json_t *run);

// ", no_races, warmup 2": each of a run's `options`, after a comma.
void rh_print_options(const json_t *run, rh_printer *print);

// The first thing that went wrong in a run.
rh_short_string rh_format_cause(const json_t *run);

// Prints the run's verdict and findings, and the expectations that did not pass, or all of them.
void rh_print_run(const json_t *run, bool shows_passed);

// Takes the place of rh_print_run for a run that `check` recorded. It leaves out the warnings.
void rh_print_search(const json_t *run, bool shows_passed);

// These print the parts of a run. `prefix` comes before each finding's kind.
void rh_print_title(rh_style style, const char *verdict, const json_t *run);
void rh_print_findings(const json_t *run, const char *prefix);
void rh_print_expectations(const json_t *run, bool shows_passed);

// Prints a line if `devices` on `machine`, as a run's JSON has it, are more than its figures were
// fitted on.
void rh_print_scale(const json_t *machine, int64_t devices, rh_printer *print, const char *prefix);

// Prints a run of `diagnose` as that command did.
void rh_print_diagnosis(const json_t *run);

#endif
