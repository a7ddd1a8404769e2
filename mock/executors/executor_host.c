#include "mock/executors/executor_host.h"

#include "runtime/executor/blockers.h"
#include "runtime/job/graph.h"
#include "runtime/thunks/classes.h"

void rh_executor_host_block(rh_virtual_host *host, rh_wait_kind kind) {
  rh_waiters *waiters = &((rh_executor_host *)host)->waiters;
  rh_park(host->base.executor, waiters, (rh_wait){kind, NULL, waiters});
}

bool rh_is_launch(const rh_executor *executor, const rh_host_action *action) {
  if (!action->thunk || action->thunk->parent_block->graph)
    return false;
  switch (action->thunk->info.kind) {
  case RH_THUNK_GRAPH:
    return action->stage == RH_GRAPH_LAUNCH;
  case RH_THUNK_GROUP:
    return action->stage > 0 && executor->group_depth == 1 && executor->is_group_begun;
  case RH_THUNK_ASYNC_START:
    return action->stage == 0;
  case RH_THUNK_WHILE:
  case RH_THUNK_CONDITIONAL:
  case RH_THUNK_RECORD:
    return false;
  default:
    return action->thunk->class->place == RH_ON_STREAM &&
           !(executor->group_depth && rh_communicates(action->thunk->info.kind));
  }
}

bool rh_finds_queue_full(const rh_executor *executor, const rh_host_action *action) {
  const rh_virtual_device *device = (const rh_virtual_device *)executor->host->device;
  return device->queue_entries >=
             rh_engine_of(executor->host)->state.assumed.values[RH_LAUNCH_QUEUE] &&
         rh_is_launch(executor, action);
}

rh_status rh_executor_host_must_connect(rh_virtual_host *host) {
  host->base.executor->is_gated = true;
  return RH_OK;
}

void rh_executor_host_recheck(rh_virtual_host *host, rh_wait_kind kind) {
  if (host->base.executor->wait.kind == kind)
    rh_wake_all(&((rh_executor_host *)host)->waiters);
}

void rh_executor_host_catch_up(rh_virtual_host *host, const rh_completion *done) {
  for (const rh_executor *waiter = done->waiters.first; waiter; waiter = waiter->next_waiter)
    rh_caused_time_advance(&host->engine->state.critical_path, &host->clock,
                           ((const rh_virtual_host *)waiter->host)->clock);
}

// While a program acquires it is at no thunk, so the first that needs the clique stands in.
static const rh_thunk *first_use_of(const rh_program *program, const char *clique) {
  for (size_t i = 0; i < program->job->thunks.count; i++) {
    const rh_thunk *thunk = program->job->thunks.items[i];
    if (thunk->parent_block->program == program && thunk->info.clique == clique &&
        thunk->info.kind != RH_THUNK_BARRIER)
      return thunk;
  }
  return NULL;
}

static rh_issue_stage stage_of(rh_phase phase) {
  if (phase < RH_PHASE_EXECUTE)
    return phase == RH_PHASE_ACQUIRE ? RH_HOST_ACQUIRING : RH_HOST_STARTING;
  return phase == RH_PHASE_EXECUTE ? RH_HOST_ISSUING : RH_HOST_ISSUED_ALL;
}

void rh_executor_host_refresh(rh_virtual_host *host) {
  const rh_executor *executor = host->base.executor;
  const rh_wait *wait = &executor->wait;
  host->stage = stage_of(executor->phase);
  host->blocked_on = (rh_blocked_on){wait->kind, wait->name, wait->object,
                                     rh_executor_site(executor, rh_executor_thunk(executor))};
  if (host->stage == RH_HOST_ACQUIRING)
    host->blocked_on.site.thunk = first_use_of(executor->program, wait->name);
}

typedef struct visitor {
  rh_awaited_visitor *visit;
  void *state;
} visitor;

static rh_status visit_blocker(void *state, const rh_blocker *blocker) {
  const visitor *v = state;
  const rh_host *host = blocker->executor ? blocker->executor->host : NULL;
  return v->visit(v->state, &(rh_awaited){blocker->device, (const rh_virtual_host *)host,
                                          blocker->key, blocker->program});
}

rh_status rh_executor_host_visit_awaited(const rh_virtual_host *host, rh_awaited_visitor *visit,
                                         void *state) {
  return rh_blockers_visit(host->base.executor, visit_blocker, &(visitor){visit, state});
}

bool rh_executor_host_may_arrive(const rh_virtual_host *host, const rh_awaited *awaited) {
  const rh_program *program = host->base.executor->program;
  return awaited->program ? program == awaited->program
                          : rh_program_find_clique(program, awaited->device, awaited->key) != NULL;
}

const rh_virtual_stream *rh_executor_host_next_stream_for(const rh_virtual_host *host,
                                                          const rh_clique_key *key,
                                                          size_t *cursor) {
  const rh_executor *executor = host->base.executor;
  const rh_job *job = executor->program->job;
  while (*cursor < job->thunks.count) {
    const rh_thunk *thunk = job->thunks.items[(*cursor)++];
    if (thunk->parent_block->program == executor->program && rh_communicates(thunk->info.kind) &&
        executor->cliques.bindings[thunk->slot].devices == key->devices &&
        thunk->clique_def->id == key->communication_id)
      return (const rh_virtual_stream *)executor->streams[thunk->stream];
  }
  return NULL;
}
