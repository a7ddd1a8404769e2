// What the hosts of one process share, and the two kinds of lock that are not a clique's.
#ifndef RH_RUNTIME_EXECUTOR_PROCESS_H
#define RH_RUNTIME_EXECUTOR_PROCESS_H

#include "base/map.h"
#include "runtime/executor/completion.h"

struct rh_process {
  rh_context *context;
  rh_arena *arena;
  rh_map cliques; // by key and collectives
  struct rh_clique *newest_clique;
  rh_map joining_locks; // by clique and run id, until all local ranks have joined
  rh_map locks;         // mutexes by name, and GPU locks by device

  // These are all that it ever had, since one that was evicted or aborted may still have work on a
  // stream.
  RH_VECTOR(rh_communicator *) communicators;
};

typedef struct rh_mutex {
  rh_executor *owner;
  rh_waiters waiters;
} rh_mutex;

typedef struct rh_gpu_lock {
  rh_executor *holders; // linked by `next_gpu_holder`
  rh_waiters waiters;
} rh_gpu_lock;

// Destroys every communicator of the process, which must come before its backend closes.
void rh_process_release(rh_process *process);

// Each returns the executor that keeps this one from taking the lock now, or NULL.
const rh_executor *rh_mutex_owner(const rh_executor *executor, const char *name);
const rh_executor *rh_gpu_lock_blocker(const rh_executor *executor);

// Each takes the lock or parks the executor.
rh_status rh_mutex_lock(rh_executor *executor, const char *name);
rh_status rh_gpu_lock_take(rh_executor *executor);

rh_status rh_mutex_unlock(rh_executor *executor, const char *name);
void rh_gpu_lock_release(rh_executor *executor);

#endif
