#include "workers/worker_pool.h"

#include <stdlib.h>

// No call waits for both MPI and a socket, so under a launcher the two are polled in turn.
enum {
  WAIT_MILLISECONDS = 20,
  POLL_MILLISECONDS = 1
};

static rh_status spawn(rh_worker_pool *pool, uint32_t index) {
  if (!pool->launcher)
    return rh_spawn_worker_process(&pool->workers, &pool->request, index, index);
  if (index == 0)
    return rh_launcher_spawn(pool->launcher, &pool->workers, &pool->request);
  return rh_launcher_send(pool->launcher, (int)index, RH_MESSAGE_SPAWN, &pool->request,
                          sizeof pool->request);
}

rh_status rh_worker_pool_grow(rh_worker_pool *pool, uint32_t size) {
  if (!pool->launcher && rh_backend_has(&rh_backends[pool->request.backend], RH_CALLS_MPI)) {
    pool->size = size;
    return rh_spawn_workers_by_mpirun(&pool->workers, size);
  }
  for (; pool->size < size; pool->size++)
    RH_TRY(spawn(pool, pool->size));
  return RH_OK;
}

rh_status rh_worker_pool_send(rh_worker_pool *pool, uint32_t worker, rh_message_kind kind,
                              const void *payload, size_t size) {
  if (pool->launcher && worker > 0)
    return rh_launcher_send(pool->launcher, (int)worker, kind, payload, size);
  rh_local_workers_send(&pool->workers, worker, kind, payload, size);
  return RH_OK;
}

rh_status rh_worker_pool_receive(rh_worker_pool *pool, rh_message **message) {
  RH_TRY(rh_local_workers_receive(&pool->workers, pool->launcher ? 0 : WAIT_MILLISECONDS, message));
  if (*message || !pool->launcher)
    return RH_OK;
  RH_TRY(rh_launcher_receive(pool->launcher, message));
  return *message ? RH_OK : rh_local_workers_receive(&pool->workers, POLL_MILLISECONDS, message);
}

static rh_status stop_others(rh_worker_pool *pool, bool are_idle) {
  for (uint32_t worker = 1; worker < pool->size; worker++)
    RH_TRY(
        rh_launcher_send(pool->launcher, (int)worker, RH_MESSAGE_STOP, &are_idle, sizeof are_idle));
  // Idle workers close their communicators together. Busy ones may block in a send until their
  // messages are read.
  if (are_idle)
    rh_local_workers_stop(&pool->workers, true);
  // Their remaining messages are drained, so that the next run does not receive them.
  for (uint32_t left = pool->size; left > 1;) {
    rh_message *message = NULL;
    const rh_status status = rh_worker_pool_receive(pool, &message);
    left -= message && message->kind == RH_MESSAGE_STOPPED;
    free(message);
    RH_TRY(status);
  }
  return RH_OK;
}

void rh_worker_pool_stop(rh_worker_pool *pool, bool are_idle) {
  if (pool->launcher)
    rh_status_free(stop_others(pool, are_idle));
  rh_local_workers_stop(&pool->workers, are_idle);
}
