// How many workers a job gets, and so which devices share a process.
#ifndef RH_WORKERS_WORKER_LAYOUT_H
#define RH_WORKERS_WORKER_LAYOUT_H

#include "base/map.h"
#include "workers/protocol.h"
#include "workers/supervisor.h"

// `found` is what the first worker said of its GPUs, or zero for the mpi backend. RH_UNAVAILABLE if
// the job does not fit.
rh_status rh_choose_worker_layout(const rh_backend_entry *backend, const rh_prepared_run *run,
                                  const rh_hello *found, rh_job_config *config);

// Handles a worker's RH_MESSAGE_GPUS, and refuses a GPU that another has. No worker can tell that
// by itself, since a launcher may show each rank only some of a node's GPUs.
rh_status rh_claim_gpus(rh_map *owners, rh_arena *arena, const rh_message *gpus);

#endif
