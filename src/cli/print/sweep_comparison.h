// Shows what `compare` finds for measurements, as one table for each sweep and not a block for each
// size.
#ifndef RH_CLI_PRINT_SWEEP_COMPARISON_H
#define RH_CLI_PRINT_SWEEP_COMPARISON_H

#include "cli/print/output.h"

// These name the sweep of one side of a comparison, and those of both, by all but the size. NULL if
// memory ran out.
json_t *rh_name_sweep(const json_t *run);
json_t *rh_name_sweeps(const json_t *comparison);

// `comparisons` is an array of what `compare --json` prints. Counts the sweeps, and of several
// prints those in which something changed.
rh_status rh_print_compared_sweeps(const json_t *comparisons, size_t *count);

// Prints one line on how far their times lie apart, if at least two have a ratio.
rh_status rh_print_ratios(const json_t *comparisons, const char *title, rh_printer *print);

// `runs` is an array of measurements for which `selector` has no partner.
rh_status rh_print_unpaired_sizes(const json_t *runs, const char *selector);

#endif
