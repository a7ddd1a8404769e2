#include "runtime/executor/clique_lock.h"

#include "runtime/executor/executor.h"

static void pass_lock(rh_clique *clique) {
  rh_clique_lock *hold = clique->contenders;
  clique->holder = hold;
  if (!hold)
    return;
  clique->contenders = hold->next_contender;
  rh_clique_drop_if_failed(clique);
  rh_clique_evict_if_unfit(clique, hold->parent);
  rh_wake_all(&hold->waiters);
}

static void contend(rh_clique_lock *hold) {
  rh_clique_lock **link = &hold->clique->contenders;
  while (*link)
    link = &(*link)->next_contender;
  *link = hold;
  hold->is_gathered = true;
  if (!hold->clique->holder)
    pass_lock(hold->clique);
  // Those who came early now wait for something else, and a report should say so.
  rh_wake_all(&hold->waiters);
}

// Leaves `*joined` NULL if it has parked the executor.
static rh_status join(rh_executor *executor, rh_local_rank local_rank, const rh_clique *parent,
                      const char *name, rh_clique_lock **joined) {
  const rh_key key = rh_key_of(local_rank.clique, (uint64_t)executor->run_id.value);
  const uint32_t local_count = local_rank.clique->key.local_count;
  rh_clique_lock *hold;
  RH_TRY(RH_ENSURE(&executor->process->holds, executor->arena, key, hold));
  if (!hold->users) {
    *hold = (rh_clique_lock){.clique = local_rank.clique, .parent = parent};
    RH_TRY(RH_NEW(executor->arena, hold->users, local_count));
  }
  if (hold->user_count + 1 == local_count)
    RH_TRY(rh_executor_ask(executor,
                           (rh_host_action){RH_ACTION_CLIQUE_LOCK, .key = &local_rank.clique->key,
                                            .name = name, .clique = local_rank.clique}));
  if (rh_is_parked(executor))
    return RH_OK;
  hold->users[local_rank.local] = executor;
  if (++hold->user_count == local_count) {
    rh_map_remove(&executor->process->holds, key);
    contend(hold);
  }
  *joined = hold;
  return RH_OK;
}

rh_status rh_clique_lock_take(rh_executor *executor, rh_local_rank local_rank,
                              const rh_clique *parent, const char *name, rh_clique_lock **hold) {
  if (!*hold)
    RH_TRY(join(executor, local_rank, parent, name, hold));
  if (*hold && local_rank.clique->holder != *hold)
    rh_park(
        executor, &(*hold)->waiters,
        (rh_wait){(*hold)->is_gathered ? RH_WAIT_CLIQUE_LOCK : RH_WAIT_LOCAL_RANKS, name, *hold});
  return RH_OK;
}

void rh_clique_lock_release(rh_clique_lock *hold, rh_local_rank local_rank) {
  hold->users[local_rank.local] = NULL;
  if (--hold->user_count == 0)
    pass_lock(hold->clique);
}
