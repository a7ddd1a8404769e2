// Makes scenarios and recorded runs of what other tools wrote, as `rehearse import` does: profiler
// traces, output of nccl-tests, rccl-tests and NCCL Inspector, HLO text, NCCL logs, Flight Recorder
// dumps and NCCL's topology.
#ifndef REHEARSE_TOOLS_IMPORT_H
#define REHEARSE_TOOLS_IMPORT_H

#include "rehearse/tools/store.h"
#include "rehearse/tools/types.h"

RH_BEGIN_DECLARATIONS

typedef struct rh_import_options {
  rh_text_list paths;  // files and folders; "-" is standard input
  bool wants_scenario; // output of nccl-tests that also logs NCCL's calls is then read as a log
  const char *output;  // the file that the caller will write it to, which must be no input; or NULL
  const char *tag;     // for the runs that are recorded, or NULL

  // What output of nccl-tests may not show. Each is NULL or 0 unless the caller knows it.
  const char *collective;
  uint32_t devices;
  uint32_t gpus_per_node; // profiler traces take this too
  uint32_t gpus_per_thread;

  rh_listener listener;
} rh_import_options;

typedef struct rh_call_count {
  const char *kind; // a thunk's
  uint64_t count;
} rh_call_count;

// A job that became a scenario.
typedef struct rh_imported_job {
  const char *source;   // its file or folder
  const char *name;     // the last part of that, for naming a file
  const char *kind;     // "profiler", "hlo", "nccl-log", "flight-recorder" or "nccl-topology"
  const char *scenario; // YAML, for rh_scenario_parse; of a topology, a machine file
  uint32_t devices;
  const rh_call_count *collectives;
  size_t collective_count;
  rh_text_list notes;  // what was assumed, chosen or left out
  const char *run;     // the id of the measured run, if one was recorded; else NULL
  rh_nanoseconds time; // that it took
} rh_imported_job;

// A file of nccl-tests' output. Each row of its sweeps became a run.
typedef struct rh_imported_benchmark {
  const char *source;
  size_t rows;
  size_t added;      // runs that were new
  size_t present;    // runs that the store had already
  size_t failed;     // sweeps with an error or wrong values
  size_t unfinished; // sweeps that stop early, with no error to say why
} rh_imported_benchmark;

typedef struct rh_import {
  const rh_imported_job *const *jobs;
  size_t job_count;
  const rh_imported_benchmark *const *benchmarks;
  size_t benchmark_count;
} rh_import;

// `store` may be NULL if no input becomes a run. The caller destroys the import, which a failure
// may leave NULL. The import refers to the options' paths.
rh_status rh_import_files(rh_store *store, const rh_import_options *options, rh_import **import);

// Accepts NULL.
void rh_import_destroy(rh_import *import);

RH_END_DECLARATIONS

#endif
