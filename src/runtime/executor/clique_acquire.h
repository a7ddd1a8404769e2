// How one executor gets the cliques of its program: all at once and locked, or each when first
// used.
#ifndef RH_RUNTIME_EXECUTOR_CLIQUE_ACQUIRE_H
#define RH_RUNTIME_EXECUTOR_CLIQUE_ACQUIRE_H

#include "runtime/executor/clique_lock.h"
#include "runtime/executor/clique_requests.h"

// What one of the program's clique names means on this device.
typedef struct rh_bound_clique {
  const rh_device_list *devices; // NULL if the device has no group
  rh_rank rank;
  rh_local_rank local_rank; // once it has been needed
} rh_bound_clique;

typedef struct rh_acquired {
  rh_local_rank local_rank;
  rh_clique_lock *lock; // NULL if it is not locked
} rh_acquired;

struct rh_cliques {
  rh_bound_clique *bindings; // by the program's slots
  rh_clique_requests requests;
  RH_VECTOR(rh_acquired) acquired;
  rh_map later_local_ranks; // those past the first few of `acquired`
  rh_clique_lock *pending;  // of the request that is being acquired
};

// Binds the program's cliques, and adds a request for each that is acquired before the first
// thunk.
rh_status rh_cliques_prepare(rh_executor *executor);

// Acquires the requests in order, or parks the executor.
rh_status rh_cliques_acquire(rh_executor *executor);

// Creates or splits the clique of one slot if the device lacks it, or parks the executor.
rh_status rh_cliques_acquire_one(rh_executor *executor, uint32_t slot);

// Puts the slot's clique and its parents in the cache, if they have been made meanwhile.
rh_status rh_cliques_collect(const rh_executor *executor, uint32_t slot);

// Sets the local rank of a slot's binding.
rh_status rh_cliques_bind_rank(rh_executor *executor, uint32_t slot);

rh_status rh_cliques_key(const rh_executor *executor, uint32_t slot, rh_clique_key *key);

void rh_cliques_unlock(rh_executor *executor);

#endif
