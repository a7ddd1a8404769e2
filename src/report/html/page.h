// Recorded runs as one HTML file that needs nothing else. docs/report.md describes it.
#ifndef RH_REPORT_HTML_PAGE_H
#define RH_REPORT_HTML_PAGE_H

#include "base/arena.h"
#include "store/statement.h"

// Selectors are as for rh_runs_select; with none it takes the latest runs. The text lives in the
// arena. The caller releases the summary: `bytes`, `runs`, `timelines`, `curves` and `left_out`.
rh_status rh_page_write(const rh_store *store, const char *const *selectors, size_t selector_count,
                        rh_arena *arena, const char **text, json_t **summary);

#endif
