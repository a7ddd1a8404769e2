#include "runtime/executor/clique_lock.h"

#include <assert.h>

#include "runtime/executor/executor.h"

static void pass_lock(rh_clique *clique) {
  rh_clique_lock *lock = clique->contenders;
  clique->holder = lock;
  if (!lock)
    return;
  clique->contenders = lock->next_contender;
  rh_clique_drop_if_failed(clique);
  rh_clique_evict_if_unfit(clique, lock->parent);
  rh_wake_all(&lock->waiters);
}

static void contend(rh_clique_lock *lock) {
  rh_clique_lock **link = &lock->clique->contenders;
  while (*link)
    link = &(*link)->next_contender;
  *link = lock;
  lock->has_all_ranks = true;
  if (!lock->clique->holder)
    pass_lock(lock->clique);
  // Those who came early now wait for something else, and a report should say so.
  rh_wake_all(&lock->waiters);
}

// Leaves `*joined` NULL if it has parked the executor.
static rh_status join(rh_executor *executor, rh_local_rank local_rank, const rh_clique *parent,
                      const char *name, rh_clique_lock **joined) {
  const rh_key key = rh_key_of(local_rank.clique, (uint64_t)executor->run_id.value);
  const uint32_t local_count = local_rank.clique->key.local_count;
  rh_clique_lock *lock;
  RH_TRY(RH_ENSURE(&executor->process->joining_locks, executor->arena, key, lock));
  if (!lock->users) {
    *lock = (rh_clique_lock){.clique = local_rank.clique, .parent = parent};
    RH_TRY(RH_NEW(executor->arena, lock->users, local_count));
  }
  if (lock->user_count + 1 == local_count)
    RH_TRY(rh_executor_ask(executor,
                           (rh_host_action){RH_ACTION_CLIQUE_LOCK, .key = &local_rank.clique->key,
                                            .name = name, .clique = local_rank.clique}));
  if (rh_is_parked(executor))
    return RH_OK;
  lock->users[local_rank.local] = executor;
  if (++lock->user_count == local_count) {
    rh_map_remove(&executor->process->joining_locks, key);
    contend(lock);
  }
  *joined = lock;
  return RH_OK;
}

rh_status rh_clique_lock_take(rh_executor *executor, rh_local_rank local_rank,
                              const rh_clique *parent, const char *name, rh_clique_lock **lock) {
  if (!*lock)
    RH_TRY(join(executor, local_rank, parent, name, lock));
  if (*lock && local_rank.clique->holder != *lock)
    rh_park(
        executor, &(*lock)->waiters,
        (rh_wait){(*lock)->has_all_ranks ? RH_WAIT_CLIQUE_LOCK : RH_WAIT_LOCAL_RANKS, name, *lock});
  return RH_OK;
}

void rh_clique_lock_release(rh_clique_lock *lock, rh_local_rank local_rank) {
  assert(lock->clique->holder == lock && lock->users[local_rank.local]);
  lock->users[local_rank.local] = NULL;
  if (--lock->user_count == 0)
    pass_lock(lock->clique);
}
