// Compares the runs of a page with each other.
#ifndef RH_REPORT_HTML_COMPARISONS_H
#define RH_REPORT_HTML_COMPARISONS_H

#include "store/statement.h"

// `serials` is a JSON array of the rowids of runs. Sets `differences`, each with a `scenario`, the
// sides `a` and `b`, and `what` differs; and `uncompared`, the number of pairs that were too many.
rh_status rh_page_add_differences(const rh_store *store, const char *serials, json_t *data);

// Sets `predictions`: each run from profiler traces, beside the simulated runs of its scenario.
rh_status rh_page_add_predictions(const rh_store *store, const char *serials, json_t *data);

#endif
