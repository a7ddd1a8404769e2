// A clique's lock. The local ranks of one run wait for each other and take it together, so two
// runs of a process never interleave their calls on one clique.
#ifndef RH_RUNTIME_EXECUTOR_CLIQUE_LOCK_H
#define RH_RUNTIME_EXECUTOR_CLIQUE_LOCK_H

#include "runtime/executor/clique_cache.h"

typedef struct rh_clique_lock {
  rh_clique *clique;
  const rh_clique *parent; // what the run would split it from
  rh_executor **users;     // by local rank; NULL before it arrives and after it lets go
  uint32_t user_count;
  bool has_all_ranks;
  rh_waiters waiters;
  struct rh_clique_lock *next_contender;
} rh_clique_lock;

// Joins the run's other local ranks if `*lock` is NULL, and parks the executor until they hold it.
rh_status rh_clique_lock_take(rh_executor *executor, rh_local_rank local_rank,
                              const rh_clique *parent, const char *name, rh_clique_lock **lock);

// The last user to let go passes the lock on.
void rh_clique_lock_release(rh_clique_lock *lock, rh_local_rank local_rank);

#endif
