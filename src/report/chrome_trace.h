// Recorded runs as Chrome trace JSON, the format that Perfetto reads. docs/report.md describes it.
#ifndef RH_REPORT_CHROME_TRACE_H
#define RH_REPORT_CHROME_TRACE_H

#include "base/arena.h"
#include "store/store.h"

// `runs` are whole ids. The text lives in the arena.
rh_status rh_chrome_trace(const rh_store *store, const char *const *runs, size_t run_count,
                          rh_arena *arena, const char **text);

#endif
