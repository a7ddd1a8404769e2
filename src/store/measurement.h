// Runs that are one row of an nccl-tests table, whether `bench` made them or `import` read them.
#ifndef RH_STORE_MEASUREMENT_H
#define RH_STORE_MEASUREMENT_H

#include "store/record.h"

// What is not known is NaN, 0 or NULL.
struct rh_measurement_record {
  json_t *parameters; // in place of the job's
  uint64_t bytes;
  double time_us; // of one call
  double time_low_us;
  double time_high_us;
  double algbw;
  double busbw;
  double in_place_us;
  double wrong;
  uint32_t iterations;
  const char *algorithm;
  const char *protocol;
  const char *fingerprint; // only an imported one has it
};

// Adds its rows to a run that has just been inserted.
rh_status rh_measurement_insert(const rh_store *store, const char *id,
                                const rh_measurement_record *measurement);

// Call it inside a transaction. A row that is there is not added again, unless it is under another
// tag; if it has no tag, it takes the record's.
rh_status rh_measurement_import(const rh_store *store, const rh_run_record *record, bool *is_new);

// Gives a row of `runs` the member `measurement`, if it is one.
rh_status rh_measurement_attach(const rh_store *store, json_t *run);

#endif
