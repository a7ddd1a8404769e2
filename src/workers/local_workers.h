// The workers that this process starts on its own node, and its connections to them.
#ifndef RH_WORKERS_LOCAL_WORKERS_H
#define RH_WORKERS_LOCAL_WORKERS_H

#include <pthread.h>

#include "workers/protocol.h"
#include "workers/socket.h"
#include "workers/worker.h"

typedef struct rh_local_worker {
  int socket; // negative once closed
  int process;
  int64_t index; // negative until its first message
} rh_local_worker;

// All zero is an empty set.
typedef struct rh_local_workers {
  rh_arena arena;
  bool is_open;
  int listener;
  int hangups; // an epoll set, which remembers whose socket closed first
  rh_address address;
  RH_VECTOR(rh_local_worker) connections;
  RH_VECTOR(rh_local_worker) children; // worker processes, or mpirun, which has no index
  size_t next_polled;
  bool has_thread;
  pthread_t thread;
  rh_worker_spec thread_spec;
  int lookalike_server; // its pid, or 0
} rh_local_workers;

rh_status rh_spawn_worker_process(rh_local_workers *workers, const rh_worker_request *request,
                                  uint32_t index, uint32_t index_on_node);

// Starts that many workers of the mpi backend.
rh_status rh_spawn_workers_by_mpirun(rh_local_workers *workers, uint32_t count);

// For a process that is an MPI rank already, and so must be the mpi backend's worker itself.
rh_status rh_spawn_worker_thread(rh_local_workers *workers, const rh_mpi *mpi);

// A worker that cannot be reached will show up as lost.
void rh_local_workers_send(rh_local_workers *workers, uint32_t worker, rh_message_kind kind,
                           const void *payload, size_t size);

// `*message` is NULL if none came in that time. The caller frees it.
rh_status rh_local_workers_receive(rh_local_workers *workers, int milliseconds,
                                   rh_message **message);

// Returns once no worker is left. `are_idle` lets them clean up first; otherwise they are killed.
void rh_local_workers_stop(rh_local_workers *workers, bool are_idle);

#endif
