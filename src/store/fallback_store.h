// Records runs elsewhere when their database cannot be written, so that a long run is not lost.
#ifndef RH_STORE_FALLBACK_STORE_H
#define RH_STORE_FALLBACK_STORE_H

#include "store/record.h"

typedef rh_status rh_store_writer(const rh_store *store, const void *subject);

// The subject of a writer of one run.
typedef struct rh_named_record {
  const rh_run_record *record;
  const rh_uuid *id;
} rh_named_record;

// Calls `write`. If that fails and the store has a listener, calls it on a new database in $TMPDIR,
// or else on one in memory, so that the run can at least be shown. The store goes on with the one
// that worked, and the listener is told.
rh_status rh_store_write_or_fall_back(rh_store *store, rh_store_writer *write, const void *subject);

#endif
