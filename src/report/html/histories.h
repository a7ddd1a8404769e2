// What scripts/history.js draws: the times of the runs of one identity, in order.
#ifndef RH_REPORT_HTML_HISTORIES_H
#define RH_REPORT_HTML_HISTORIES_H

#include "store/statement.h"

// Sets `histories`, for those of the page's `runs` whose identity was run by several commands. The
// latest to change comes first. `histories_left_out` counts those that do not fit in `room` bytes.
rh_status rh_page_add_histories(const rh_store *store, size_t room, json_t *data);

#endif
