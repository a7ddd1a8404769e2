// Runs its share of a job's devices on a real backend, as a supervisor directs.
#ifndef RH_WORKERS_WORKER_H
#define RH_WORKERS_WORKER_H

#include "backends/backends.h"
#include "real/mpi/dynamic_module.h"

typedef struct rh_worker_spec {
  const rh_backend_entry *backend;
  const char *address;
  uint32_t index;
  uint32_t index_on_node;
  const rh_mpi *mpi; // started already, for the mpi backend
} rh_worker_spec;

// Returns when told to quit, or when the supervisor has gone. False if it was left with work
// undone. A worker that has GPUs then ends its process instead, since nothing else is sure to get
// it out of them.
bool rh_worker_serve(const rh_worker_spec *spec);

// The main function of a worker process. `words` are the backend, the address, the two indices,
// which for the mpi backend come from MPI instead, how many GPUs the look-alike should have, and
// the address of its server.
_Noreturn void rh_worker_main(int count, char **words);

#endif
