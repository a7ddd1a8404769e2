// The lines of a scenario that a page shows.
#ifndef RH_REPORT_HTML_SOURCE_EXCERPT_H
#define RH_REPORT_HTML_SOURCE_EXCERPT_H

#include "store/statement.h"

// Appends `[number, text]` for every line of a short source. Of a long one it takes the first
// lines, and those around the `line` of each item of `marked`. A long line is cut.
rh_status rh_page_add_excerpt(const char *source, const json_t *marked, json_t *lines,
                              size_t *line_count);

#endif
