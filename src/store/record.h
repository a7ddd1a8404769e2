// Writes a run into the database.
#ifndef RH_STORE_RECORD_H
#define RH_STORE_RECORD_H

#include <jansson.h>

#include "rehearse/job.h"
#include "rehearse/result.h"
#include "store/store.h"

// Formats a version 4 UUID, which drops six of the bits.
rh_uuid rh_uuid_of(uint64_t high, uint64_t low);
rh_uuid rh_random_uuid(void);

typedef struct rh_measurement_record rh_measurement_record;
typedef struct rh_profile_record rh_profile_record;

// What `check` made of a run: a row of `searches`.
typedef struct rh_search_record {
  const char *verdict;
  rh_verdict conclusion; // stands in for the result's
  uint64_t schedules;
  const char *caveat; // or NULL
  json_t *warnings;   // the ids of their runs, or NULL
} rh_search_record;

// A run that `check` found is filed under this in place of a backend.
#define RH_SEARCH_BACKEND "check"

// What `diagnose` made of a real job. These stand in for the result's outcome and verdict.
typedef struct rh_diagnosis_record {
  const char *verdict;
  rh_verdict conclusion;
} rh_diagnosis_record;

#define RH_DIAGNOSIS_BACKEND "diagnose"

// What `plan` made of a run: a row of `layouts`.
typedef struct rh_layout_record {
  json_t *parameters; // these stand in for the job's
  json_t *layout;     // those of them that count as set
  json_t *options;    // these join the run's
  double tokens_per_second;
  double mfu;
  int64_t peak_bytes;
  int64_t gpu_bytes;
} rh_layout_record;

typedef struct rh_run_record {
  const char *scenario; // its name
  const char *path;
  const char *file;   // or NULL
  const char *source; // NULL for an imported run
  size_t source_size;
  bool source_is_utf16;
  const char *tag; // or NULL
  const char *backend;
  int64_t seed;
  const char *machine_name; // both NULL unless it was simulated
  json_t *machine;
  json_t *environment; // or NULL; its `versions` and `hardware` are added to this process's own
  json_t *options;     // or NULL
  bool keeps_all;      // --record all
  const rh_job *job;   // NULL for a run that has none
  const rh_result *result;
  const rh_measurement_record *measurement; // or NULL
  const rh_search_record *search;           // or NULL
  const rh_profile_record *profile;         // or NULL
  const rh_diagnosis_record *diagnosis;     // or NULL; with one, no job is needed
  const rh_layout_record *layout;           // or NULL
} rh_run_record;

// Writes the run in one transaction. A store with a listener may go on in
// a fallback database: see fallback_store.h.
rh_status rh_store_record(rh_store *store, const rh_run_record *record, rh_uuid *id);

// Writes the run inside the caller's transaction, under the caller's id.
rh_status rh_store_insert(const rh_store *store, const rh_run_record *record, const rh_uuid *id);

#endif
