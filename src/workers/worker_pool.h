// All the workers of one run, whether this process started them or a launcher's other ranks did.
#ifndef RH_WORKERS_WORKER_POOL_H
#define RH_WORKERS_WORKER_POOL_H

#include "workers/mpi_relay.h"

// Start with the first two set.
typedef struct rh_worker_pool {
  rh_worker_request request;
  const rh_mpi *launcher; // or NULL
  rh_local_workers workers;
  uint32_t size;
} rh_worker_pool;

// Spawns workers until there are `size`.
rh_status rh_worker_pool_grow(rh_worker_pool *pool, uint32_t size);

rh_status rh_worker_pool_send(rh_worker_pool *pool, uint32_t worker, rh_message_kind kind,
                              const void *payload, size_t size);

// Waits a short while at most. `*message` may be NULL; the caller frees it.
rh_status rh_worker_pool_receive(rh_worker_pool *pool, rh_message **message);

void rh_worker_pool_stop(rh_worker_pool *pool, bool are_idle);

#endif
