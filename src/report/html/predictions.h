// Each run from profiler traces, beside the simulated runs of its scenario.
#ifndef RH_REPORT_HTML_PREDICTIONS_H
#define RH_REPORT_HTML_PREDICTIONS_H

#include "store/statement.h"

// Sets `predictions`. `ids` is a JSON list of the chosen runs.
rh_status rh_page_add_predictions(const rh_store *store, const char *ids, json_t *data);

#endif
