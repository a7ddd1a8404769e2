// All that a page says of one run beyond its row in the table.
#ifndef RH_REPORT_HTML_RUN_DETAIL_H
#define RH_REPORT_HTML_RUN_DETAIL_H

#include "store/statement.h"

// Fills an empty object. Only the timeline is cut to fit in `room` bytes, so the whole may take
// more.
rh_status rh_page_fill_detail(const rh_store *store, const char *run, size_t room, json_t *detail);

#endif
