// The backend that the mock and the simulator share. It runs a job's executors on the engine, and
// attaches the checkers, the faults, the throttle and the scheduler that the run needs.
#ifndef RH_MOCK_BACKEND_H
#define RH_MOCK_BACKEND_H

#include "mock/checkers/race_detector.h"
#include "mock/checkers/uninitialized.h"
#include "mock/findings/mismatch_report.h"
#include "mock/payload/payload.h"
#include "mock/schedule/scheduler.h"
#include "mock/throttle/throttle.h"

// All that lasts from `open` to `close`, besides the engine's own state.
typedef struct rh_virtual_run {
  const rh_job *job;       // NULL if the table is called without a cluster
  const rh_run_mode *mode; // or NULL
  const rh_fold *fold;     // or NULL
  rh_throttle throttle;
  rh_scheduler scheduler;
  rh_faults faults;
  rh_hazards hazards;
  rh_race_detector races;
  rh_uninitialized uninitialized;
  rh_payload payload;
  rh_mismatch_reporter mismatches;
  bool is_open;
  bool has_begun;
} rh_virtual_run;

typedef struct rh_virtual_backend {
  rh_engine engine;
  rh_virtual_run run;
  bool needs_warm_run; // after the latest drive; see `warm_up` in rh_host_observer
  bool starts_connected;
  uint64_t large_buffer_count;
  uint32_t fixed_window;   // lets a test choose the throttle's windows, unless it is 0
  uint64_t throttle_count; // of hosts that were throttled, in all runs that have been closed
  bool avoids_compiling;   // lets a test run on the engine what a compiled job would take
  uint64_t compiled_count; // of runs that a compiled job has completed
} rh_virtual_backend;

// Registers its collectives, and the stub, under the model's name.
rh_status rh_virtual_backend_create(rh_context *context, const rh_timing_model *model,
                                    rh_backend **backend);

static inline rh_virtual_run *rh_virtual_run_of(const rh_device *device) {
  return &((rh_virtual_backend *)device->backend)->run;
}

static inline const rh_job *rh_virtual_job_of(const rh_engine *engine) {
  return ((const rh_virtual_backend *)engine)->run.job;
}

// The backend table's `drive`.
rh_status rh_virtual_backend_drive(rh_backend *backend);

extern const rh_host_observer rh_virtual_host_observer;
extern const rh_timing_model rh_mock_model;

#endif
