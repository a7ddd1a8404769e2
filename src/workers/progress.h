// How far each host of a real run has got, as its worker last said.
#ifndef RH_WORKERS_PROGRESS_H
#define RH_WORKERS_PROGRESS_H

#include "runtime/result/result.h"
#include "workers/protocol.h"

// Start with the job set, and free the arena afterwards.
typedef struct rh_job_progress {
  const rh_job *job;
  rh_timing_policy timing;
  rh_arena arena;
  rh_map by_host;
  RH_VECTOR(struct rh_host_state *) hosts;
} rh_job_progress;

rh_status rh_job_progress_take(rh_job_progress *progress, const rh_message *message);

// Also adds the ops to `result`.
rh_status rh_job_progress_take_ops(rh_job_progress *progress, const rh_message *message,
                                   rh_result *result);

bool rh_job_progress_has_sleeping_host(const rh_job_progress *progress);

// Appends a line for each set of hosts that are at the same thunks, whose lines `result` notes.
rh_status rh_job_progress_describe(rh_job_progress *progress, rh_string_builder *text,
                                   rh_result *result);

#endif
