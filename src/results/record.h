// Writes a run into the database.
#ifndef RH_RESULTS_RECORD_H
#define RH_RESULTS_RECORD_H

#include <jansson.h>

#include "rehearse/job.h"
#include "rehearse/result.h"
#include "results/store.h"

typedef struct rh_uuid {
  char text[37];
} rh_uuid;

typedef struct rh_run_record {
  const char *scenario; // its name
  const char *path;
  const char *source;
  size_t source_size;
  bool source_is_utf16;
  const char *tag; // or NULL
  const char *backend;
  int64_t seed;
  const char *machine_name; // both NULL unless it was simulated
  const char *machine_figures;
  json_t *facts;  // or NULL; its `versions` and `hardware` are added to this process's own
  bool keeps_all; // --record all
  const rh_job *job;
  const rh_result *result;
} rh_run_record;

// One transaction: the run is there whole, or not at all.
rh_status rh_store_record(const rh_store *store, const rh_run_record *record, rh_uuid *id);

// Ends an INSERT into `contents`. Runs share a row, and a whole copy replaces a sample.
#define RH_KEEP_FULLER_CONTENTS                                                        \
  " ON CONFLICT DO UPDATE SET stride = excluded.stride, elements = excluded.elements," \
  " stretch_length = excluded.stretch_length, stretches = excluded.stretches WHERE "   \
  "excluded.stride < stride"

#endif
