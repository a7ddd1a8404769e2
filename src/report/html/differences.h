// Finds the runs of a page that differ between backends.
#ifndef RH_REPORT_HTML_DIFFERENCES_H
#define RH_REPORT_HTML_DIFFERENCES_H

#include "store/statement.h"

// `ids` is a JSON array of runs. Sets `differences`, each with a `scenario`, the sides `a` and `b`,
// and `what` differs; and `uncompared`, the number of pairs that were too many.
rh_status rh_page_add_differences(const rh_store *store, const char *ids, json_t *data);

#endif
