// Checks a real run with the help of a reference run on the mock, which needs no payload. A real
// backend shows no race, undefined read or rounding, and cannot tell a deadlock from a slow job.
#ifndef RH_WORKERS_REFERENCE_H
#define RH_WORKERS_REFERENCE_H

#include "run/expect.h"

// What the reference run needs to know of the real one.
typedef struct rh_reference_request {
  rh_job *job;
  const rh_cluster_options *options;
  uint32_t workers; // the step limit applied to each separately
  bool rounds_each_step;
  bool times_ops;         // so the result counts the finished ops of each thunk
  bool has_sleeping_host; // when the run ended
} rh_reference_request;

// Calls rh_check_and_snapshot with what the reference run adds. A timeout that is shown to be a
// deadlock gets that finding.
rh_status rh_check_with_reference(rh_finished_run run, const rh_reference_request *request);

#endif
