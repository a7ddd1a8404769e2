// Writes why a simulated run took its time.
#ifndef RH_STORE_RECORD_BREAKDOWN_H
#define RH_STORE_RECORD_BREAKDOWN_H

#include "rehearse/answers.h"
#include "store/store.h"

// Part of the run's transaction. Unless it `keeps_all`, many devices' splits are sampled.
rh_status rh_record_answers(const rh_store *store, const char *run_id, const rh_answers *answers,
                            bool keeps_all);

#endif
