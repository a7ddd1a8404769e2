#include "runtime/executor/clique_acquire.h"

#include "runtime/context/context.h"
#include "runtime/executor/executor.h"

// Most runs have a few cliques, and a map for each of a million hosts would only take memory.
enum {
  MOST_SCANNED = 16
};

rh_status rh_cliques_key(const rh_executor *executor, uint32_t slot, rh_clique_key *key) {
  const rh_device_list *devices = executor->cliques.bindings[slot].devices;
  const rh_device_list *locals = executor->options.global_device_ids;
  *key = (rh_clique_key){.devices = devices,
                         .local_count = devices->count,
                         .communication_id = executor->program->slots.items[slot].clique_def->id};
  return locals ? rh_device_list_overlap(executor->process->context, devices, locals,
                                         &key->local_count)
                : RH_OK;
}

rh_status rh_cliques_bind_rank(rh_executor *executor, uint32_t slot) {
  rh_local_rank *local_rank = &executor->cliques.bindings[slot].local_rank;
  if (local_rank->clique)
    return RH_OK;
  rh_clique_key key;
  RH_TRY(rh_cliques_key(executor, slot, &key));
  return rh_local_rank_find(executor, &key, local_rank);
}

static rh_status add_request(rh_executor *executor, uint32_t slot) {
  const rh_clique_use *use = &executor->program->slots.items[slot];
  rh_clique_request request = {.groups = use->may_split ? use->clique_def->groups : NULL};
  RH_TRY(rh_cliques_key(executor, slot, &request.key));
  if (use->clique_def->parent)
    RH_TRY(rh_cliques_key(executor, use->parent_slot, &request.parent));
  rh_clique_requests *requests = &executor->cliques.requests;
  const size_t known = requests->entries.count;
  RH_TRY(rh_clique_requests_add(requests, &request));
  if (requests->entries.count > known)
    requests->entries.items[known]->name = use->clique_def->name;
  return RH_OK;
}

rh_status rh_cliques_prepare(rh_executor *executor) {
  const rh_program *program = executor->program;
  const rh_device_id device = executor->host->device->id;
  rh_cliques *cliques = &executor->cliques;
  cliques->requests.arena = executor->arena;
  for (size_t slot = 0; slot < program->slots.count; slot++) {
    rh_bound_clique *binding = &cliques->bindings[slot];
    binding->devices = rh_device_groups_find(program->slots.items[slot].clique_def->groups, device);
    if (binding->devices)
      binding->rank.value = rh_device_list_find(binding->devices, device);
  }
  if (program->acquire == RH_ACQUIRE_LAZY || executor->options.skip_collectives)
    return RH_OK;
  for (size_t i = 0; i < program->requests.count; i++)
    if (cliques->bindings[program->requests.items[i]].devices)
      RH_TRY(add_request(executor, program->requests.items[i]));
  return RH_OK;
}

static rh_key key_in_run(const rh_device_list *devices, uint32_t communication_id) {
  return (rh_key){devices->hash, communication_id};
}

static rh_status note_acquired(rh_executor *executor, rh_acquired acquired) {
  rh_cliques *cliques = &executor->cliques;
  const rh_clique_key *key = &acquired.local_rank.clique->key;
  RH_TRY(RH_PUSH(executor->arena, cliques->acquired, acquired));
  if (cliques->acquired.count <= MOST_SCANNED)
    return RH_OK;
  rh_local_rank *local_rank;
  RH_TRY(RH_ENSURE(&cliques->later_local_ranks, executor->arena,
                   key_in_run(key->devices, key->communication_id), local_rank));
  *local_rank = acquired.local_rank;
  return RH_OK;
}

// Within one run, these two tell cliques apart. The local rank has no clique if there is none.
static rh_local_rank find_local_rank(const rh_cliques *cliques, const rh_device_list *devices,
                                     uint32_t communication_id) {
  for (size_t i = 0; i < RH_MIN_OF(cliques->acquired.count, MOST_SCANNED); i++) {
    const rh_local_rank local_rank = cliques->acquired.items[i].local_rank;
    if (local_rank.clique->key.devices->hash == devices->hash &&
        local_rank.clique->key.communication_id == communication_id)
      return local_rank;
  }
  const rh_local_rank *later =
      rh_map_get(&cliques->later_local_ranks, key_in_run(devices, communication_id));
  return later ? *later : (rh_local_rank){0};
}

static rh_local_rank find_acquired(const rh_cliques *cliques, const rh_clique_key *key) {
  const rh_local_rank local_rank = find_local_rank(cliques, key->devices, key->communication_id);
  return local_rank.clique && rh_clique_key_compare(&local_rank.clique->key, key) == 0
             ? local_rank
             : (rh_local_rank){0};
}

// Every rank of a parent has to join its split, so only a clique of this run whose devices are
// exactly those of all the groups will do.
static rh_local_rank find_parent(const rh_cliques *cliques, const rh_clique_request *request) {
  const rh_local_rank forced =
      request->parent.devices ? find_acquired(cliques, &request->parent) : (rh_local_rank){0};
  if (forced.clique || !request->groups)
    return forced;
  return find_local_rank(cliques, request->groups->members, request->key.communication_id);
}

// A fault may stop the host before it comes for a clique's lock, and again before it joins.
static rh_status ask_once(rh_executor *executor, uint32_t has_lock) {
  if (executor->progress != 2 * executor->cliques.acquired.count + has_lock)
    return RH_OK;
  RH_TRY(rh_executor_ask(executor, (rh_host_action){.kind = RH_ACTION_ACQUIRE}));
  executor->progress += !rh_is_parked(executor);
  return RH_OK;
}

rh_status rh_cliques_acquire(rh_executor *executor) {
  rh_cliques *cliques = &executor->cliques;
  while (cliques->acquired.count < rh_clique_requests_count(&cliques->requests)) {
    RH_TRY(ask_once(executor, 0));
    if (rh_is_parked(executor))
      break;
    const rh_clique_request *request =
        rh_clique_requests_ordered(&cliques->requests, cliques->acquired.count);
    const char *name = cliques->requests.entries.items[cliques->acquired.count]->name;
    const rh_local_rank parent = find_parent(cliques, request);
    rh_local_rank local_rank;
    RH_TRY(rh_local_rank_find(executor, &request->key, &local_rank));
    RH_TRY(rh_clique_lock_take(executor, local_rank, parent.clique, name, &cliques->pending));
    if (!rh_is_parked(executor))
      RH_TRY(ask_once(executor, 1));
    if (!rh_is_parked(executor))
      RH_TRY(rh_local_rank_fill(executor, local_rank, parent, request->requirements, name));
    if (rh_is_parked(executor))
      break;
    RH_TRY(note_acquired(executor, (rh_acquired){local_rank, cliques->pending}));
    cliques->pending = NULL;
    rh_executor_note_taken(executor, local_rank.clique);
  }
  return RH_OK;
}

rh_status rh_cliques_acquire_one(rh_executor *executor, uint32_t slot) {
  rh_cliques *cliques = &executor->cliques;
  const rh_clique_use *use = &executor->program->slots.items[slot];
  RH_TRY(rh_cliques_bind_rank(executor, slot));
  const rh_local_rank local_rank = cliques->bindings[slot].local_rank;
  rh_local_rank parent = {0};
  if (use->clique_def->parent && !rh_local_rank_communicator(local_rank)) {
    RH_TRY(rh_cliques_acquire_one(executor, use->parent_slot));
    parent = cliques->bindings[use->parent_slot].local_rank;
  }
  const bool joins =
      !rh_local_rank_communicator(local_rank) && !local_rank.clique->ranks[local_rank.local].device;
  if (!rh_is_parked(executor))
    RH_TRY(rh_local_rank_fill(executor, local_rank, parent, 0, use->clique_def->name));
  if (rh_is_parked(executor))
    return RH_OK;
  if (!find_acquired(cliques, &local_rank.clique->key).clique)
    RH_TRY(note_acquired(executor, (rh_acquired){.local_rank = local_rank}));
  // The last rank to join has not waited, but another host may come before its next step as well.
  const rh_host_action next = {RH_ACTION_THUNK, rh_executor_thunk(executor), .stage = 1};
  return joins ? rh_executor_ask(executor, next) : RH_OK;
}

rh_status rh_cliques_collect(const rh_executor *executor, uint32_t slot) {
  const rh_clique_use *use = &executor->program->slots.items[slot];
  rh_clique *clique = executor->cliques.bindings[slot].local_rank.clique;
  if (clique && clique->is_being_made)
    RH_TRY(rh_clique_collect(executor, clique));
  return use->clique_def->parent ? rh_cliques_collect(executor, use->parent_slot) : RH_OK;
}

void rh_cliques_unlock(rh_executor *executor) {
  for (size_t i = 0; i < executor->cliques.acquired.count; i++) {
    const rh_acquired *acquired = &executor->cliques.acquired.items[i];
    if (!acquired->lock)
      continue;
    rh_executor_note_given(executor, acquired->local_rank.clique);
    rh_clique_lock_release(acquired->lock, acquired->local_rank);
  }
}

static rh_status find_clique(const rh_cliques *cliques, const rh_clique_key *key,
                             const rh_clique **clique) {
  *clique = find_acquired(cliques, key).clique;
  return *clique ? RH_OK : RH_FAIL(RH_NOT_FOUND, "this run did not acquire that clique");
}

rh_status rh_cliques_find(const rh_cliques *cliques, const rh_clique_key *key, rh_rank rank,
                          rh_communicator **communicator) {
  const rh_clique *clique;
  RH_TRY(find_clique(cliques, key, &clique));
  const uint32_t local = rh_clique_find_rank(clique, rank);
  *communicator = local < key->local_count ? clique->communicators[local] : NULL;
  if (!*communicator)
    return RH_FAIL(RH_INTERNAL, "this process has no communicator for rank %d", rank.value);
  return RH_OK;
}

rh_status rh_cliques_peer_access_enabled(const rh_cliques *cliques, const rh_clique_key *key,
                                         bool *enabled) {
  const rh_clique *clique;
  RH_TRY(find_clique(cliques, key, &clique));
  *enabled = clique->has_peer_access;
  return RH_OK;
}
