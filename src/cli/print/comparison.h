// Prints the comparisons of rh_compare_runs for people.
#ifndef RH_CLI_PRINT_COMPARISON_H
#define RH_CLI_PRINT_COMPARISON_H

#include "cli/print/output.h"
#include "rehearse/verdict.h"

// "H100, NCCL 2.21.5": what is known of where a side of a comparison ran. It may be empty.
rh_short_string rh_format_platform(const json_t *side);

// "AGREE", "DIFFER", "SLOWER" or "OPEN".
const char *rh_comparison_word(const json_t *comparison);

// "judged: outcomes", for an agreement in which something was not compared. Otherwise it is empty.
rh_short_string rh_format_judged(const json_t *comparison);

// "0.98 to 1.03 by the noise of 5 and 5 repeats". It is empty if no repeats show any noise.
rh_short_string rh_format_noise(const json_t *comparison);

// Whether the runs disagree, were set up differently, or took different times beyond their noise.
bool rh_has_changed(const json_t *comparison);

// With `shows_thunks`, it lists the thunks whose times changed.
rh_status rh_print_comparison(const json_t *comparison, bool shows_thunks);

// Prints what was not the same for both runs.
void rh_print_changes(const json_t *comparison);

// Prints what `rh_compare_with_nothing` gives.
void rh_print_unpaired(const json_t *comparison, rh_printer *print);

// Prints the verdict on several comparisons, from the check that decided each.
void rh_print_comparisons(const rh_check *checks, size_t count);

#endif
