// An entry of a process's clique cache: the communicators of its local ranks, and how they are
// made.
#ifndef RH_RUNTIME_EXECUTOR_CLIQUE_CACHE_H
#define RH_RUNTIME_EXECUTOR_CLIQUE_CACHE_H

#include "runtime/executor/process.h"

typedef struct rh_clique {
  rh_clique_key key;
  rh_collectives *collectives;
  struct rh_clique *older; // in its process's cache

  // Both by local rank, in rank order. A rank that has joined the next creation has its device set.
  rh_communicator **communicators; // NULL until made, and after an abort or eviction
  rh_clique_rank *ranks;

  uint32_t joined;
  const struct rh_clique *parent; // of the latest creation; NULL if it was not a split
  bool is_being_made;
  rh_completion made;
  bool has_peer_access;

  struct rh_clique_lock *holder; // of the lock
  struct rh_clique_lock *contenders;
} rh_clique;

// One device's place in a clique.
typedef struct rh_local_rank {
  rh_clique *clique;
  uint32_t local;
  rh_communicator **communicator; // its entry in the clique, which saves each call a lookup
} rh_local_rank;

static inline rh_communicator *rh_local_rank_communicator(rh_local_rank local_rank) {
  return local_rank.communicator ? *local_rank.communicator : NULL;
}

// The index of `rank` among the local ranks, or their count.
uint32_t rh_clique_find_rank(const rh_clique *clique, rh_rank rank);

// Finds the executor's local rank in the cache, adding an entry with no communicators if there is
// none.
rh_status rh_local_rank_find(rh_executor *executor, const rh_clique_key *key,
                             rh_local_rank *local_rank);

// The first rank to find the creation done puts its communicators in the cache. A failure stays
// there.
rh_status rh_clique_collect(const rh_executor *executor, rh_clique *clique);

// Leaves the local rank with a communicator, or parks the executor until every rank has come for
// one. `parent` is a local rank with a communicator to split from, or zero. `name` is for reports.
rh_status rh_local_rank_fill(rh_executor *executor, rh_local_rank local_rank, rh_local_rank parent,
                             uint32_t requirements, const char *name);

// Drops cached communicators that would keep this process out of a creation that others enter.
void rh_clique_evict_if_unfit(rh_clique *clique, const rh_clique *parent);

// Aborts and drops all its communicators if one is in error, and says whether one was.
bool rh_clique_drop_if_failed(rh_clique *clique);

// Aborts this rank's communicator, if it has one, and drops it from the cache.
rh_status rh_local_rank_abort(rh_local_rank local_rank);

#endif
