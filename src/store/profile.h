// Runs that were imported from profiler traces.
#ifndef RH_STORE_PROFILE_H
#define RH_STORE_PROFILE_H

#include "runtime/result/measured.h"
#include "store/record.h"
#include "store/statement.h"

#define RH_PROFILER_BACKEND "profiler"

struct rh_profile_record {
  const char *const *notes;
  size_t note_count;
  const rh_measured_run *measured;
};

static inline bool rh_is_profiled(const json_t *run) {
  return rh_row_is(run, "backend", RH_PROFILER_BACKEND);
}

// Writes the run in one transaction. The id follows from the run and its tag, so importing the same
// traces again only makes their run the latest, and merging two databases that have it does not
// double it.
rh_status rh_profile_record_run(rh_store *store, const rh_run_record *record, rh_uuid *id);

// Adds its rows to a run that has just been inserted.
rh_status rh_profile_insert(const rh_store *store, const char *id,
                            const rh_profile_record *profile);

// Gives a run's JSON its `notes`, `steps`, `arrivals` and `straggler`.
rh_status rh_profile_attach(const rh_store *store, json_t *run);

// Appends a run's rows of `transfers`.
rh_status rh_profile_read_transfers(const rh_store *store, const char *id, rh_arena *arena,
                                    rh_measured_transfers *transfers);

#endif
