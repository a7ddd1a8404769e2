// Records a planned run, with the file and the options that tell it from other runs of its
// scenario.
#ifndef RH_RECORD_RECORD_H
#define RH_RECORD_RECORD_H

#include "backends/run_setup.h"
#include "store/record.h"

// `record` comes with its result, and may have an environment, a search, a measurement and a name.
// This adds the rest from the run. The store is open.
rh_status rh_record_prepared_run(rh_store *store, const rh_prepared_run *run,
                                 const rh_backend_entry *backend, rh_run_record record,
                                 rh_uuid *id);

#endif
