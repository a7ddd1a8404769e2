// Chooses what a page holds, within its size.
#ifndef RH_REPORT_HTML_DATA_H
#define RH_REPORT_HTML_DATA_H

#include "store/statement.h"

// Fills an empty object with `runs`, `details` (by run), `curves` (sweeps of `bench` and `import`),
// `differences`, `clocks`, and `left_out` (sentences). With no selector it takes the latest runs.
rh_status rh_page_fill(const rh_store *store, const char *const *selectors, size_t selector_count,
                       json_t *data);

#endif
