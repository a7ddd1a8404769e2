#include "mock/schedule/teardown.h"

#include "runtime/thunks/classes.h"

bool rh_is_abort(const rh_host_action *action) {
  return action->thunk && action->thunk->info.kind == RH_THUNK_ABORT && action->stage == 0;
}

bool rh_checks_health(const rh_host_action *action) {
  if (action->kind != RH_ACTION_CLIQUE_LOCK)
    return false;
  for (uint32_t i = 0; i < action->key->local_count; i++)
    if (action->clique->communicators[i])
      return true;
  return false;
}

bool rh_passes_clique_lock(const rh_executor *executor, const rh_host_action *action) {
  for (size_t i = 0; action->kind == RH_ACTION_END && i < executor->cliques.acquired.count; i++) {
    const rh_acquired *acquired = &executor->cliques.acquired.items[i];
    if (acquired->lock && acquired->local_rank.clique->contenders)
      return true;
  }
  return false;
}

static bool lacks_clique(const rh_executor *executor, const rh_thunk *thunk) {
  return !rh_local_rank_communicator(executor->cliques.bindings[thunk->slot].local_rank);
}

static bool may_make_clique(const rh_executor *executor, const rh_host_action *action) {
  const rh_thunk *thunk = action->thunk;
  if (!thunk)
    return action->kind == RH_ACTION_ACQUIRE;
  return (thunk->info.kind == RH_THUNK_ACQUIRE || rh_communicates(thunk->info.kind)) &&
         (!thunk->parent_block->graph || executor->is_dry_run) &&
         (action->stage > 0 || lacks_clique(executor, thunk));
}

static bool follows_previous(const rh_program *program) {
  for (size_t i = 0; i < program->after.count; i++)
    if (program->after.items[i]->index + 1 == program->index && !program->after.items[i]->where)
      return true;
  return program->index == 0;
}

bool rh_may_abort_beside_split(const rh_job *job) {
  bool splits = false;
  bool overlap = false;
  for (size_t p = 0; p < job->programs.count; p++) {
    const rh_program *program = job->programs.items[p];
    overlap |= !follows_previous(program);
    for (size_t s = 0; s < program->slots.count; s++)
      splits |= program->slots.items[s].clique_def->parent || program->slots.items[s].may_split;
  }
  return splits && overlap && rh_job_aborts(job);
}

bool rh_races_with_split(const rh_executor *executor, const rh_host_action *action) {
  return rh_scheduled((const rh_virtual_host *)executor->host)->scheduler->may_abort_beside_split &&
         (rh_is_abort(action) || may_make_clique(executor, action));
}

bool rh_may_check_health(const rh_executor *executor) {
  const rh_program *program = executor->program;
  return executor->phase <= RH_PHASE_ACQUIRE && program->acquire == RH_ACQUIRE_PREPARE &&
         program->requests.count && program->job->programs.count > 1;
}

bool rh_may_abort(const rh_executor *executor) {
  return (executor->program->aborts && executor->phase <= RH_PHASE_EXECUTE) ||
         rh_may_check_health(executor);
}

bool rh_may_meet_fault(const rh_executor *executor) {
  const rh_device_faults *faults = ((const rh_executor_host *)executor->host)->faults;
  return executor->phase <= RH_PHASE_EXECUTE && faults && faults->has_named;
}

static bool may_connect(const rh_virtual_host *host, const rh_thunk *thunk) {
  const rh_virtual_communicator *communicator =
      (const rh_virtual_communicator *)rh_local_rank_communicator(
          host->base.executor->cliques.bindings[thunk->slot].local_rank);
  return host->engine->state.connections.are_lazy &&
         (thunk->method.algorithm ||
          !(communicator->algorithms & rh_algorithms_for(thunk->info.kind)));
}

// Whether another device can tell that the action was taken, other than by a transfer.
static bool shows_elsewhere(const rh_virtual_host *host, const rh_host_action *action) {
  const rh_executor *executor = host->base.executor;
  const rh_thunk *thunk = action->thunk;
  if (may_make_clique(executor, action))
    return true;
  if (!thunk)
    return action->kind == RH_ACTION_END || action->kind == RH_ACTION_FINISH;
  switch (thunk->info.kind) {
  case RH_THUNK_LOCK:
  case RH_THUNK_UNLOCK:
  case RH_THUNK_BARRIER:
    return action->stage == 0;
  case RH_THUNK_GROUP:
    return host->engine->state.connections.are_lazy && rh_is_launch(executor, action);
  default:
    return rh_communicates(thunk->info.kind) &&
           (thunk->parent_block->graph ? executor->is_dry_run : !executor->group_depth) &&
           may_connect(host, thunk);
  }
}

// Whether a fault may stop the host without its own doing.
static bool may_be_overtaken(const rh_virtual_host *host) {
  const rh_device_faults *faults = rh_executor_host_of(host)->faults;
  return faults && ((faults->has_later && rh_scheduled(host)->scheduler->has_time_passed) ||
                    (faults->has_named && rh_virtual_device_of(host)->hosts.count > 1));
}

bool rh_races_with_teardown(const rh_virtual_host *host, const rh_host_action *action) {
  const rh_executor *executor = host->base.executor;
  if (action->kind == RH_ACTION_LOSS || action->kind == RH_ACTION_END || rh_is_abort(action) ||
      rh_checks_health(action) || rh_races_with_split(executor, action))
    return true;
  // Which rank asks for a clique's lock depends on timing, so that is no action of a device.
  if (!may_be_overtaken(host) || action->kind == RH_ACTION_CLIQUE_LOCK)
    return false;
  return shows_elsewhere(host, action) ||
         (rh_scheduled(host)->scheduler->chooser->no_reduction && !host->is_in_graph);
}
