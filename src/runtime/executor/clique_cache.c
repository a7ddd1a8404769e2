#include "runtime/executor/clique_cache.h"

#include <stdlib.h>

#include "runtime/executor/executor.h"

static int compare_ranks(const void *a, const void *b) {
  return RH_ORDER(((const rh_clique_rank *)a)->rank.value, ((const rh_clique_rank *)b)->rank.value);
}

uint32_t rh_clique_find_rank(const rh_clique *clique, rh_rank rank) {
  const rh_clique_rank *found = bsearch(&(rh_clique_rank){.rank = rank}, clique->ranks,
                                        clique->key.local_count, sizeof *found, compare_ranks);
  return found ? (uint32_t)(found - clique->ranks) : clique->key.local_count;
}

// Walks the shorter list: a process is often one device of a huge clique, or the reverse.
static void list_local_ranks(rh_clique *clique, const rh_device_list *locals) {
  const rh_device_list *devices = clique->key.devices;
  const rh_device_list *walked = locals && locals->count < devices->count ? locals : devices;
  uint32_t count = 0;
  for (uint32_t i = 0; i < walked->count; i++) {
    const int32_t rank = rh_device_list_find(devices, walked->ids[i]);
    if (rank >= 0 && (!locals || rh_device_list_find(locals, walked->ids[i]) >= 0))
      clique->ranks[count++].rank.value = rank;
  }
  qsort(clique->ranks, count, sizeof *clique->ranks, compare_ranks);
}

rh_status rh_local_rank_find(rh_executor *executor, const rh_clique_key *key,
                             rh_local_rank *local_rank) {
  rh_collectives *collectives = executor->options.collectives;
  rh_clique *clique;
  RH_TRY(RH_ENSURE(&executor->process->cliques, executor->arena, rh_key_of_clique(key, collectives),
                   clique));
  if (!clique->ranks) {
    *clique = (rh_clique){.key = *key,
                          .collectives = collectives,
                          .made.arena = executor->arena,
                          .older = executor->process->newest_clique};
    RH_TRY(RH_NEW(executor->arena, clique->communicators, key->local_count));
    RH_TRY(RH_NEW(executor->arena, clique->ranks, key->local_count));
    executor->process->newest_clique = clique;
    list_local_ranks(clique, executor->options.global_device_ids);
  }
  const rh_device_id device = executor->host->device->id;
  *local_rank = (rh_local_rank){
      clique, rh_clique_find_rank(clique, (rh_rank){rh_device_list_find(key->devices, device)})};
  if (local_rank->local == key->local_count)
    return RH_FAIL(RH_INTERNAL, "device %d is not a local device of the clique", device.value);
  local_rank->communicator = &clique->communicators[local_rank->local];
  return RH_OK;
}

static rh_status create(const rh_executor *executor, rh_clique *clique, rh_clique_plan plan) {
  const rh_clique_id_callback *callback = &executor->options.clique_id_callback;
  rh_clique_id fresh;
  if (!clique->collectives->table->create_clique_id) {
    plan.ids = (rh_clique_ids){0};
  } else if (callback->function) {
    RH_TRY(callback->function(callback->state, &clique->key, &plan.ids));
  } else if (rh_clique_key_is_local(&clique->key)) {
    RH_TRY(rh_collectives_create_clique_id(clique->collectives, &fresh));
    plan.ids = (rh_clique_ids){&fresh, 1};
  } else {
    return RH_FAIL(RH_INTERNAL, "a clique that spans processes needs a clique id callback");
  }
  return rh_collectives_create(clique->collectives, &plan, &clique->made);
}

// The last local rank to join makes the communicators of all.
static void make(const rh_executor *executor, rh_clique *clique, uint32_t requirements) {
  const rh_clique_plan plan = {
      .key = clique->key, .ranks = clique->ranks, .requirements = requirements};
  clique->is_being_made = true;
  clique->made.is_done = false;
  const rh_status status = clique->parent
                               ? rh_collectives_split(clique->collectives, &plan, &clique->made)
                               : create(executor, clique, plan);
  if (rh_failed(status))
    rh_completion_finish(&clique->made, status);
}

rh_status rh_clique_collect(const rh_executor *executor, rh_clique *clique) {
  RH_TRY(rh_completion_status(&clique->made));
  if (!clique->is_being_made || !clique->made.is_done)
    return RH_OK;
  clique->is_being_made = false;
  clique->joined = 0;
  for (uint32_t i = 0; i < clique->key.local_count; i++) {
    clique->communicators[i] = clique->ranks[i].communicator;
    clique->ranks[i] = (rh_clique_rank){.rank = clique->ranks[i].rank};
    RH_TRY(RH_PUSH(executor->arena, executor->process->communicators, clique->communicators[i]));
  }
  if (clique->parent && rh_clique_key_is_local(&clique->parent->key))
    clique->has_peer_access = clique->parent->has_peer_access;
  else
    clique->has_peer_access =
        rh_clique_key_is_local(&clique->key) &&
        executor->backend->enable_peer_access(executor->host->device->backend, clique->key.devices);
  return RH_OK;
}

rh_status rh_local_rank_fill(rh_executor *executor, rh_local_rank local_rank, rh_local_rank parent,
                             uint32_t requirements, const char *name) {
  rh_clique *clique = local_rank.clique;
  rh_clique_rank *rank = &clique->ranks[local_rank.local];
  RH_TRY(rh_clique_collect(executor, clique));
  if (!rh_local_rank_communicator(local_rank) && !rank->device) {
    rank->device = executor->host->device;
    rank->parent = rh_local_rank_communicator(parent);
    const bool splits = rank->parent && clique->collectives->table->split &&
                        (clique->joined == 0 || clique->parent == parent.clique);
    clique->parent = splits ? parent.clique : NULL;
    if (++clique->joined == clique->key.local_count) {
      make(executor, clique, requirements);
      RH_TRY(rh_clique_collect(executor, clique));
    }
  }
  if (!rh_local_rank_communicator(local_rank))
    rh_park(executor, &clique->made.waiters,
            (rh_wait){clique->parent ? RH_WAIT_SPLIT : RH_WAIT_CREATE, name, &clique->made});
  return RH_OK;
}

void rh_clique_evict_if_unfit(rh_clique *clique, const rh_clique *parent) {
  // A rank that kept a clique from elsewhere would skip the split, and leave the parent's other
  // ranks waiting in it for ever.
  bool is_fit = !parent || !clique->collectives->table->split ||
                (clique->parent &&
                 rh_device_list_is_subset(parent->key.devices, clique->parent->key.devices));
  for (uint32_t i = 0; i < clique->key.local_count; i++)
    is_fit &= clique->communicators[i] != NULL;
  for (uint32_t i = 0; !is_fit && i < clique->key.local_count; i++)
    clique->communicators[i] = NULL;
}

bool rh_clique_drop_if_failed(rh_clique *clique) {
  bool has_failed = false;
  for (uint32_t i = 0; clique->collectives->table->check_health && i < clique->key.local_count; i++)
    if (clique->communicators[i])
      has_failed |= !rh_succeeds(rh_communicator_check_health(clique->communicators[i]));
  // A communicator that cannot be aborted is dropped all the same.
  for (uint32_t i = 0; has_failed && i < clique->key.local_count; i++)
    rh_status_free(rh_local_rank_abort((rh_local_rank){clique, i, &clique->communicators[i]}));
  return has_failed;
}

uint32_t rh_process_drop_failed_cliques(rh_process *process) {
  uint32_t dropped = 0;
  for (rh_clique *clique = process->newest_clique; clique; clique = clique->older)
    dropped += rh_clique_drop_if_failed(clique);
  return dropped;
}

rh_status rh_local_rank_abort(rh_local_rank local_rank) {
  rh_communicator *communicator = rh_local_rank_communicator(local_rank);
  if (!communicator)
    return RH_OK;
  *local_rank.communicator = NULL;
  return rh_communicator_abort(communicator);
}
