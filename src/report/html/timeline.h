// What scripts/timeline.js draws of a run.
#ifndef RH_REPORT_HTML_TIMELINE_H
#define RH_REPORT_HTML_TIMELINE_H

#include "store/statement.h"

// Sets the detail's `timeline`. To fit in about `room` bytes it sums up neighbouring short ops,
// and so still covers the whole run.
rh_status rh_page_add_timeline(const rh_store *store, const char *run, size_t room, json_t *detail);

#endif
