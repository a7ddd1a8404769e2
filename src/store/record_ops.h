// Chooses which of a run's ops become rows of `ops` and which go to `timelines`, and writes them.
#ifndef RH_STORE_RECORD_OPS_H
#define RH_STORE_RECORD_OPS_H

#include "base/text.h"
#include "store/record.h"
#include "store/timelines.h"

typedef struct rh_kept_ops {
  RH_VECTOR(const rh_op *) rows;
  rh_short_string sample; // says which those are, or is empty if they are all
  RH_VECTOR(rh_device_timeline) timelines;
  const rh_device_total *device_totals; // by flattened id; NULL if the rows say who waited
} rh_kept_ops;

rh_status rh_choose_ops(rh_arena *arena, const rh_run_record *record, rh_kept_ops *kept);

// Call it inside the run's transaction.
rh_status rh_record_ops(const rh_store *store, const char *run_id, const rh_kept_ops *kept);

#endif
