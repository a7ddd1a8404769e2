// Follows runs over time, and marks where their outcomes and times changed.
#ifndef RH_COMPARE_HISTORY_H
#define RH_COMPARE_HISTORY_H

#include "store/read_runs.h"

// Gives the runs as rh_runs_list does. A series is the runs of one identity, and a point is the
// repeats that one command added to it. Each run also gets
//   - `series` and `point`, which count from 0, the points within their series;
//   - its point's `repeats`, and `median_us` of those that completed, or null;
//   - `changed`, which has "outcome" if the run ended unlike the one before it, and on a point's
//     first run "time" if the point's time moved by more than noise;
//   - and with "time", `time_ratio`: the new time over the old.
// The caller releases them whatever happens.
rh_status rh_history_read(const rh_store *store, const rh_run_filter *filter, json_t **runs);

#endif
