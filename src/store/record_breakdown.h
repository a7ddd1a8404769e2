// Writes why a simulated run took its time.
#ifndef RH_STORE_RECORD_BREAKDOWN_H
#define RH_STORE_RECORD_BREAKDOWN_H

#include "rehearse/result.h"
#include "store/store.h"

// Call it inside the run's transaction. Unless it `keeps_all`, many devices' splits are sampled.
rh_status rh_record_breakdown(const rh_store *store, const char *run_id, const rh_result *result,
                              bool keeps_all);

#endif
