// A real backend shows neither what its reductions rounded nor which of a call's buffers overlap. A
// reference run of the same job on the mock does, and needs no payload for it.
#ifndef RH_WORKERS_REFERENCE_H
#define RH_WORKERS_REFERENCE_H

#include "run/expect.h"

// Calls rh_check_and_snapshot with what the reference run adds. `options` are those of the real
// run, whose step limit applied to each of its `workers` separately.
rh_status rh_check_with_reference(rh_finished_run run, rh_job *job,
                                  const rh_cluster_options *options, uint32_t workers,
                                  bool rounds_each_step);

#endif
