#include "runtime/executor/blockers.h"

#include "runtime/executor/executor.h"

static rh_status visit_executor(const rh_executor *executor, rh_blocker_visitor *visit,
                                void *state) {
  return executor ? visit(state, &(rh_blocker){executor->host->device->id, .executor = executor})
                  : RH_OK;
}

static rh_status visit_absent_rank(const rh_clique *clique, uint32_t local,
                                   const rh_program *program, rh_blocker_visitor *visit,
                                   void *state) {
  return visit(state, &(rh_blocker){clique->key.devices->ids[clique->ranks[local].rank.value], NULL,
                                    &clique->key, program});
}

static rh_status visit_hold(const rh_executor *executor, rh_blocker_visitor *visit, void *state) {
  const rh_clique_lock *lock = executor->wait.object;
  const rh_clique *clique = lock->clique;
  for (uint32_t i = 0; i < clique->key.local_count; i++) {
    if (lock->has_all_ranks)
      RH_TRY(visit_executor(clique->holder->users[i], visit, state));
    else if (!lock->users[i])
      RH_TRY(visit_absent_rank(clique, i, executor->program, visit, state));
  }
  return RH_OK;
}

static rh_status visit_making(const rh_completion *made, rh_blocker_visitor *visit, void *state) {
  const rh_clique *clique = (const void *)((const char *)made - offsetof(rh_clique, made));
  for (uint32_t i = 0; i < clique->key.local_count; i++)
    if (!clique->ranks[i].device)
      RH_TRY(visit_absent_rank(clique, i, NULL, visit, state));
  return RH_OK;
}

rh_status rh_blockers_visit(const rh_executor *executor, rh_blocker_visitor *visit, void *state) {
  const void *object = executor->wait.object;
  switch (executor->wait.kind) {
  case RH_WAIT_PROGRAM:
    return visit_executor(object, visit, state);
  case RH_WAIT_MUTEX:
    return visit_executor(((const rh_mutex *)object)->owner, visit, state);
  case RH_WAIT_GPU_LOCK:
    for (const rh_executor *holder = ((const rh_gpu_lock *)object)->holders; holder;
         holder = holder->next_gpu_holder)
      RH_TRY(visit_executor(holder, visit, state));
    return RH_OK;
  case RH_WAIT_LOCAL_RANKS:
  case RH_WAIT_CLIQUE_LOCK:
    return visit_hold(executor, visit, state);
  case RH_WAIT_CREATE:
  case RH_WAIT_SPLIT:
    return visit_making(object, visit, state);
  default:
    return RH_OK;
  }
}
