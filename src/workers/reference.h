// A real backend shows neither what its reductions rounded nor which of a call's buffers overlap.
// The same job on the mock does, and needs no payload for it.
#ifndef RH_WORKERS_REFERENCE_H
#define RH_WORKERS_REFERENCE_H

#include "run/expect.h"

// rh_check_and_snapshot, with what such a run adds to the evidence. `options` are those of the real
// run, whose limit on steps each of its `workers` had to itself.
rh_status rh_conclude_by_reference(rh_finished_run evidence, rh_job *job,
                                   const rh_cluster_options *options, uint32_t workers,
                                   bool rounds_each_step);

#endif
