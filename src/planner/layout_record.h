// Records a ranked layout as a run, and describes it.
#ifndef RH_PLANNER_LAYOUT_RECORD_H
#define RH_PLANNER_LAYOUT_RECORD_H

#include "planner/ranking.h"
#include "store/record.h"

// The layout has its trial. `row` gets the keys of `plan --json`; the caller releases it whatever
// happens. A run's ops take more room than all else, so only one that `keeps_ops` has a timeline.
rh_status rh_record_layout(rh_store *store, const rh_ranked *layout, const char *tag,
                           bool keeps_ops, json_t **row);

#endif
