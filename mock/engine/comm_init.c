#include "mock/engine/comm_init.h"

static rh_status create_clique(rh_engine *engine, const rh_clique_key *key,
                               const rh_folded_group *folded, rh_virtual_clique **clique) {
  RH_TRY(RH_NEW(&engine->state.arena, *clique, 1));
  **clique = (rh_virtual_clique){
      *key, .size = folded ? (uint32_t)folded->members.count : key->devices->count,
      .folded = folded};
  return RH_NEW(&engine->state.arena, (*clique)->ranks, (*clique)->size);
}

rh_status rh_virtual_clique_create(rh_engine *engine, const rh_clique_key *key,
                                   rh_virtual_clique **clique) {
  return create_clique(engine, key, NULL, clique);
}

rh_communicator *rh_virtual_clique_join(rh_engine *engine, rh_virtual_clique *clique,
                                        const rh_clique_key *key, rh_rank rank, rh_device *device) {
  const rh_fold_member *member =
      clique->folded ? rh_fold_member_of(engine->state.fold, device->id, key) : NULL;
  rh_virtual_communicator *communicator =
      &clique->ranks[member ? member->position : (uint32_t)rank.value];
  *communicator = (rh_virtual_communicator){
      .base = {&engine->collectives, device, *key, rank}, .clique = clique, .member = member};
  communicator->queue = engine->state.assumed.values[RH_KERNEL_OVERLAP]
                            ? &communicator->own_queue
                            : &((rh_virtual_device *)device)->calls;
  return &communicator->base;
}

const rh_comm_init *rh_comm_init_awaited(const rh_engine *engine, const void *completion) {
  return rh_map_get(&engine->state.comm_inits, rh_key_of(completion, 0));
}

// Adds the plan's ranks to the initialization under `key`. `*complete` is that initialization if it
// now has all its ranks, and otherwise NULL.
static rh_status arrive(rh_engine *engine, rh_key key, const rh_clique_plan *plan,
                        rh_virtual_clique *parent, rh_completion *done, rh_comm_init **complete) {
  rh_engine_state *state = &engine->state;
  const rh_folded_group *folded =
      state->fold ? rh_fold_member_of(state->fold, plan->ranks[0].device->id, &plan->key)->group
                  : NULL;
  rh_comm_init *init;
  key = folded ? rh_key_of(folded, (uintptr_t)parent) : key;
  RH_TRY(RH_ENSURE(&state->comm_inits, &state->arena, key, init));
  if (!init->clique)
    RH_TRY(create_clique(engine, &plan->key, folded, &init->clique));
  init->parent = parent;
  for (uint32_t i = 0; i < plan->key.local_count; i++) {
    rh_clique_rank *rank = &plan->ranks[i];
    if (!folded && init->clique->ranks[rank->rank.value].base.device)
      return RH_FAIL(RH_INVALID_ARGUMENT, "rank %d joins one clique twice", rank->rank.value);
    rank->communicator =
        rh_virtual_clique_join(engine, init->clique, &plan->key, rank->rank, rank->device);
  }
  RH_TRY(RH_PUSH(&state->arena, init->waiting, done));
  RH_TRY(rh_map_put(&state->comm_inits, &state->arena, rh_key_of(done, 0), init));
  init->arrived += plan->key.local_count;
  *complete = init->arrived == init->clique->size ? init : NULL;
  if (*complete)
    rh_map_remove(&state->comm_inits, key);
  return RH_OK;
}

// Hosts' clocks run ahead, so the last host to be run need not be the last to arrive. It wakes the
// others at its own time, and so must first reach theirs.
static void await_members(rh_engine *engine, const rh_comm_init *init) {
  rh_virtual_host *running = engine->state.running;
  for (size_t i = 0; running && running->callbacks->catch_up && i < init->waiting.count; i++)
    running->callbacks->catch_up(running, init->waiting.items[i]);
}

static void release(rh_engine *engine, const rh_comm_init *init) {
  for (size_t i = 0; i < init->waiting.count; i++) {
    rh_map_remove(&engine->state.comm_inits, rh_key_of(init->waiting.items[i], 0));
    rh_completion_finish(init->waiting.items[i], RH_OK);
  }
}

rh_status rh_comm_init_create(rh_collectives *collectives, const rh_clique_plan *plan,
                              rh_completion *done) {
  rh_engine *engine = (rh_engine *)collectives->backend;
  const rh_key key = rh_key_of_bytes(plan->ids.ids, plan->ids.count * sizeof *plan->ids.ids,
                                     rh_clique_key_hash(&plan->key));
  rh_comm_init *complete;
  RH_TRY(arrive(engine, key, plan, NULL, done, &complete));
  if (!complete)
    return RH_OK;
  await_members(engine, complete);
  release(engine, complete);
  return RH_OK;
}

static void end_round(rh_engine *engine, rh_virtual_clique *parent) {
  parent->splits_done++;
  parent->ranks_in_split = 0;
  for (uint32_t rank = 0; rank < parent->size; rank++)
    parent->ranks_in_split += parent->ranks[rank].split_count > parent->splits_done;
  for (size_t i = 0; i < parent->children.count; i++)
    if (parent->children.items[i]->round <= parent->splits_done)
      await_members(engine, parent->children.items[i]);
  size_t kept = 0;
  for (size_t i = 0; i < parent->children.count; i++) {
    rh_comm_init *child = parent->children.items[i];
    if (child->round <= parent->splits_done)
      release(engine, child);
    else
      parent->children.items[kept++] = child;
  }
  parent->children.count = kept;
}

static uint32_t position_in(const rh_engine *engine, const rh_virtual_clique *clique,
                            rh_device_id device) {
  if (!clique->folded)
    return (uint32_t)rh_device_list_find(clique->key.devices, device);
  return rh_fold_class_of(engine->state.fold, device)->members[clique->folded->grouping].position;
}

rh_status rh_comm_init_split(rh_collectives *collectives, const rh_clique_plan *plan,
                             rh_completion *done) {
  rh_engine *engine = (rh_engine *)collectives->backend;
  for (uint32_t i = 0; i < plan->key.local_count; i++)
    RH_TRY(rh_refuse_if_aborted(plan->ranks[i].parent));
  rh_virtual_clique *parent = ((rh_virtual_communicator *)plan->ranks[0].parent)->clique;
  rh_comm_init *complete;
  RH_TRY(arrive(engine, rh_key_of(parent, rh_clique_key_hash(&plan->key)), plan, parent, done,
                &complete));
  if (!complete)
    return RH_OK;
  for (uint32_t i = 0; i < complete->clique->size; i++) {
    rh_virtual_communicator *member =
        &parent->ranks[position_in(engine, parent, complete->clique->ranks[i].base.device->id)];
    parent->ranks_in_split += member->split_count++ == parent->splits_done;
    complete->round = RH_MAX_OF(complete->round, member->split_count);
  }
  RH_TRY(RH_PUSH(&engine->state.arena, parent->children, complete));
  while (parent->ranks_in_split == parent->size)
    end_round(engine, parent);
  return RH_OK;
}
