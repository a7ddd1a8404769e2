// Writes what a run has many of: thunks, buffers, findings, waits and expectations.
#ifndef RH_STORE_RECORD_LISTS_H
#define RH_STORE_RECORD_LISTS_H

#include "rehearse/result.h"
#include "store/store.h"

// Call it inside the run's transaction. `device_totals` may be NULL.
rh_status rh_record_lists(const rh_store *store, const char *run_id, const rh_result *result,
                          const rh_device_total *device_totals);

// Ends an INSERT into `contents`. Runs share a row, and a whole copy replaces a sample.
#define RH_KEEP_FULLER_CONTENTS                                                        \
  " ON CONFLICT DO UPDATE SET stride = excluded.stride, elements = excluded.elements," \
  " stretch_length = excluded.stretch_length, stretches = excluded.stretches WHERE "   \
  "excluded.stride < stride"

#endif
