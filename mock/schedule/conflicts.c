#include "mock/schedule/conflicts.h"

#include "mock/engine/call.h"
#include "runtime/job/graph.h"
#include "runtime/thunks/classes.h"

static bool is_thunk(const rh_host_action *action, rh_thunk_kind kind) {
  return action->thunk && action->thunk->info.kind == kind;
}

static bool lacks_clique(const rh_executor *executor, const rh_thunk *thunk) {
  return !rh_local_rank_communicator(executor->cliques.bindings[thunk->slot].local_rank);
}

static bool communicates(const rh_executor *executor) {
  return executor->program->requests.count && !executor->options.skip_collectives;
}

static bool does_abort_wait(const rh_executor *executor) {
  return executor->observer->does_abort_wait(executor);
}

static bool waits_for_device(const rh_executor *executor, const rh_host_action *action) {
  if (is_thunk(action, RH_THUNK_GROUP))
    return action->stage > 0 && executor->group_depth == 1 && executor->has_abort_to_finish;
  return is_thunk(action, RH_THUNK_SYNC) ||
         (is_thunk(action, RH_THUNK_ABORT) && does_abort_wait(executor));
}

// The launches of such a host all end by themselves, and nothing waits for it. So the order in
// which it fills the launch queue cannot decide whether a run hangs.
static bool is_self_contained(const rh_executor *executor) {
  const rh_program *program = executor->program;
  const rh_virtual_device *device = (const rh_virtual_device *)executor->host->device;
  for (size_t i = 0; i < device->hosts.count; i++)
    if (device->hosts.items[i]->base.executor->options.exclusive_lock)
      return false;
  return !communicates(executor) && !program->locks && !program->has_barrier &&
         !program->is_followed;
}

// Whether the host is between the first and the last iteration of a loop that has only kernels. If
// a full queue stops two hosts in such iterations, another schedule stops them with one in its
// first or last.
static bool is_amid_kernel_loop(const rh_executor *executor) {
  const rh_frame *outer = executor->depth > 1 ? &executor->frames[executor->depth - 2] : NULL;
  if (!outer || outer->thunk->info.kind != RH_THUNK_REPEAT)
    return false;
  const int64_t turn = executor->variables[outer->thunk->loop->variable];
  if (turn == 0 || turn == outer->times - 1)
    return false;
  for (const rh_thunk *thunk = outer->thunk->blocks.items[0]->first; thunk; thunk = thunk->next)
    if (!thunk->class->is_kernel || (thunk->when && thunk->when->reads & RH_BY_LOOP))
      return false;
  return true;
}

static bool competes_for_queue(const rh_executor *executor, const rh_host_action *action) {
  return rh_scheduled((const rh_virtual_host *)executor->host)->scheduler->may_fill_queue &&
         rh_is_launch(executor, action) && !is_self_contained(executor) &&
         !is_amid_kernel_loop(executor);
}

// This leaves out conflicts over the launch queue.
static bool may_conflict(const rh_executor *executor, const rh_host_action *action) {
  const rh_thunk *thunk = action->thunk;
  if (!thunk)
    return action->kind == RH_ACTION_GPU_LOCK || action->kind == RH_ACTION_CLIQUE_LOCK;
  // A graph is launched as a whole, but its dry run makes cliques and connections one by one.
  if (thunk->parent_block->graph)
    return executor->is_dry_run && rh_communicates(thunk->info.kind);
  switch (thunk->info.kind) {
  case RH_THUNK_GRAPH:
    return action->stage != RH_GRAPH_END && thunk->graph->slots.count;
  case RH_THUNK_LOCK:
  case RH_THUNK_BARRIER:
  case RH_THUNK_ABORT:
    return action->stage == 0;
  case RH_THUNK_ACQUIRE:
    return action->stage == 0 || lacks_clique(executor, thunk);
  case RH_THUNK_SYNC:
    return action->stage == 0 && !thunk->names_stream;
  case RH_THUNK_GROUP:
    return rh_is_launch(executor, action) || waits_for_device(executor, action);
  default:
    // Within a group, a call only makes its clique.
    return rh_communicates(thunk->info.kind) &&
           (!executor->group_depth || lacks_clique(executor, thunk));
  }
}

bool rh_may_conflict(const rh_executor *executor, const rh_host_action *action) {
  return may_conflict(executor, action) || competes_for_queue(executor, action);
}

const rh_executor *rh_blocker_of(const rh_executor *executor, const rh_host_action *action) {
  if (action->kind == RH_ACTION_GPU_LOCK)
    return rh_gpu_lock_blocker(executor);
  return is_thunk(action, RH_THUNK_LOCK) ? rh_mutex_owner(executor, action->thunk->subject) : NULL;
}

// Whether `later` cannot begin before `earlier` has finished. Only unfinished programs lead there.
static bool follows(const rh_executor *later, const rh_executor *earlier, uint64_t visit) {
  rh_scheduled_host *scheduled = rh_scheduled((const rh_virtual_host *)later->host);
  if (later->phase != RH_PHASE_FOLLOW || !scheduled || scheduled->search == visit)
    return false;
  scheduled->search = visit;
  for (size_t i = later->earlier.count; i-- > 0;)
    if (later->earlier.items[i] == earlier || follows(later->earlier.items[i], earlier, visit))
      return true;
  return false;
}

static bool requests(const rh_executor *other, const rh_clique_key *key) {
  const rh_clique_use *use = rh_program_find_clique(other->program, other->host->device->id, key);
  return use && use->is_requested && !other->options.skip_collectives;
}

// Whether `other` acquires `a` before `b`. It takes the larger first, or else the one that it names
// first.
static bool acquires_sooner(const rh_executor *other, const rh_clique_key *a,
                            const rh_clique_key *b) {
  const rh_program *program = other->program;
  if (a->devices->count != b->devices->count)
    return a->devices->count > b->devices->count;
  for (size_t i = 0; i < program->requests.count; i++) {
    const rh_clique_def *clique_def = program->slots.items[program->requests.items[i]].clique_def;
    const rh_device_list *devices =
        rh_device_groups_find(clique_def->groups, other->host->device->id);
    if (devices == a->devices && clique_def->id == a->communication_id)
      return true;
    if (devices == b->devices && clique_def->id == b->communication_id)
      break;
  }
  return false;
}

// Whether `own` holds a lock that `other`, on the same device, needs before it can conflict with
// the action: before that clique's lock, or else before its first thunk.
static bool locks_out(const rh_executor *own, const rh_host_action *action,
                      const rh_executor *other) {
  if (own->phase > RH_PHASE_LOCK_GPU &&
      (own->options.exclusive_lock || other->options.exclusive_lock))
    return true;
  for (size_t i = 0;
       other->program->acquire == RH_ACQUIRE_PREPARE && i < own->cliques.acquired.count; i++) {
    const rh_acquired *held = &own->cliques.acquired.items[i];
    if (held->lock && requests(other, &held->local_rank.clique->key) &&
        (action->kind != RH_ACTION_CLIQUE_LOCK ||
         acquires_sooner(other, &held->local_rank.clique->key, action->key)))
      return true;
  }
  return false;
}

static rh_clique_key key_of_slot(const rh_executor *executor, uint32_t slot) {
  return (rh_clique_key){.devices = executor->cliques.bindings[slot].devices,
                         .communication_id = executor->program->slots.items[slot].clique_def->id};
}

// Making a clique may split its parents, so those count too.
static bool shares_clique(const rh_executor *own, const rh_executor *other, uint32_t slot) {
  const rh_clique_use *use = &own->program->slots.items[slot];
  const rh_clique_key key = key_of_slot(own, slot);
  return requests(other, &key) ||
         (use->clique_def->parent && shares_clique(own, other, use->parent_slot));
}

static bool conflicts_with_call(const rh_virtual_host *host, const rh_executor *other,
                                uint32_t slot) {
  const bool overlaps = host->engine->state.assumed.values[RH_KERNEL_OVERLAP];
  return other->program->syncs_device || (other->program->aborts && does_abort_wait(other)) ||
         (!overlaps && communicates(other)) || shares_clique(host->base.executor, other, slot);
}

static bool conflicts_with_graph(const rh_virtual_host *host, const rh_executor *other,
                                 const rh_graph *graph) {
  const rh_bound_clique *bindings = host->base.executor->cliques.bindings;
  for (size_t i = 0; i < graph->slots.count; i++)
    if (bindings[graph->slots.items[i]].devices &&
        conflicts_with_call(host, other, graph->slots.items[i]))
      return true;
  return false;
}

// Whether the action may conflict with one of `other`, which is a host of the same device.
static bool conflicts_on_device(const rh_virtual_host *host, const rh_host_action *action,
                                const rh_executor *other) {
  const rh_executor *own = host->base.executor;
  if (action->kind == RH_ACTION_GPU_LOCK)
    return own->options.exclusive_lock || other->options.exclusive_lock;
  if (action->kind == RH_ACTION_CLIQUE_LOCK)
    return requests(other, action->key);
  if (competes_for_queue(host->base.executor, action) && !is_self_contained(other))
    return true;
  if (waits_for_device(own, action) && communicates(other))
    return true;
  if (is_thunk(action, RH_THUNK_SYNC) || !may_conflict(own, action))
    return false;
  if (is_thunk(action, RH_THUNK_BARRIER)) {
    const rh_clique_key key = key_of_slot(own, action->thunk->slot);
    return other->program->has_barrier &&
           rh_program_find_clique(other->program, host->base.device->id, &key);
  }
  if (is_thunk(action, RH_THUNK_GRAPH))
    return conflicts_with_graph(host, other, action->thunk->graph);
  if (!is_thunk(action, RH_THUNK_GROUP))
    return conflicts_with_call(host, other, action->thunk->slot);
  for (const rh_call *call = host->group; call; call = call->sibling)
    if (conflicts_with_call(host, other, call->op.site.thunk->slot))
      return true;
  return false;
}

// Returns the host that takes the action along with `host` on the device of `conflict`, or NULL.
// The last local rank to come asks for a clique's lock on behalf of all, and which that is depends
// on timing.
static const rh_virtual_host *actor_beside(const rh_virtual_host *host,
                                           const rh_host_action *action,
                                           const rh_virtual_host *conflict) {
  const rh_virtual_device *device = (const rh_virtual_device *)conflict->base.device;
  if (conflict->base.device == host->base.device)
    return host;
  if (rh_device_list_find(action->key->devices, device->base.id) < 0)
    return NULL;
  for (size_t i = 0; i < device->hosts.count; i++)
    if (device->hosts.items[i]->base.executor->run_id.value == host->base.executor->run_id.value)
      return device->hosts.items[i];
  return NULL;
}

static bool is_conflict(const rh_virtual_host *host, const rh_host_action *action,
                        const rh_virtual_host *conflict) {
  const rh_executor *other = conflict->base.executor;
  const bool is_mutex = is_thunk(action, RH_THUNK_LOCK);
  if (conflict->is_finished || other->phase > RH_PHASE_EXECUTE ||
      (is_mutex && !rh_program_locks(other->program, action->thunk->subject)))
    return false;
  if (is_mutex && conflict->base.device != host->base.device)
    return true;
  const rh_virtual_host *actor = actor_beside(host, action, conflict);
  return actor && actor != conflict && (is_mutex || conflicts_on_device(actor, action, other)) &&
         !locks_out(actor->base.executor, action, other) &&
         !follows(other, actor->base.executor, ++rh_scheduled(host)->scheduler->visits);
}

rh_virtual_host *rh_next_conflicting_host(const rh_virtual_host *host, const rh_host_action *action,
                                          size_t *cursor) {
  const rh_virtual_device *device = (const rh_virtual_device *)host->base.device;
  const bool is_wide = is_thunk(action, RH_THUNK_LOCK) || action->kind == RH_ACTION_CLIQUE_LOCK;
  rh_virtual_host *const *hosts =
      is_wide ? rh_scheduled(host)->process->hosts.items : device->hosts.items;
  const size_t count = is_wide ? rh_scheduled(host)->process->hosts.count : device->hosts.count;
  while (*cursor < count) {
    rh_virtual_host *conflict = hosts[(*cursor)++];
    if (is_conflict(host, action, conflict))
      return conflict;
  }
  return NULL;
}
