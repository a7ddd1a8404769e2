#include "runtime/cliques/acquire.h"

#include "runtime/context.h"
#include "runtime/executor.h"

// Most runs have a few cliques, and a map for each of a million hosts would only take memory.
enum {
  MOST_SCANNED = 16
};

rh_status rh_cliques_key(const rh_executor *executor, uint32_t slot, rh_clique_key *key) {
  const rh_device_list *devices = executor->cliques.bindings[slot].devices;
  const rh_device_list *locals = executor->options.global_device_ids;
  *key = (rh_clique_key){.devices = devices,
                         .local_count = devices->count,
                         .communication_id = executor->program->slots.items[slot].family->id};
  return locals ? rh_device_list_overlap(executor->process->context, devices, locals,
                                         &key->local_count)
                : RH_OK;
}

rh_status rh_cliques_seat(rh_executor *executor, uint32_t slot) {
  rh_seat *seat = &executor->cliques.bindings[slot].seat;
  if (seat->clique)
    return RH_OK;
  rh_clique_key key;
  RH_TRY(rh_cliques_key(executor, slot, &key));
  return rh_seat_find(executor, &key, seat);
}

static rh_status file_request(rh_executor *executor, uint32_t slot) {
  const rh_slot_use *use = &executor->program->slots.items[slot];
  rh_clique_request request = {.groups = use->may_split ? use->family->groups : NULL};
  RH_TRY(rh_cliques_key(executor, slot, &request.key));
  if (use->family->parent)
    RH_TRY(rh_cliques_key(executor, use->parent_slot, &request.parent));
  rh_clique_requests *requests = &executor->cliques.requests;
  const size_t known = requests->filed.count;
  RH_TRY(rh_clique_requests_add(requests, &request));
  if (requests->filed.count > known)
    requests->filed.items[known]->name = use->family->name;
  return RH_OK;
}

rh_status rh_cliques_prepare(rh_executor *executor) {
  const rh_program *program = executor->program;
  const rh_device_id device = executor->host->device->id;
  rh_cliques *cliques = &executor->cliques;
  cliques->requests.arena = executor->arena;
  for (size_t slot = 0; slot < program->slots.count; slot++) {
    rh_binding *binding = &cliques->bindings[slot];
    binding->devices = rh_device_groups_find(program->slots.items[slot].family->groups, device);
    if (binding->devices)
      binding->rank.value = rh_device_list_find(binding->devices, device);
  }
  if (program->acquire == RH_ACQUIRE_LAZY || executor->options.skip_collectives)
    return RH_OK;
  for (size_t i = 0; i < program->requests.count; i++)
    if (cliques->bindings[program->requests.items[i]].devices)
      RH_TRY(file_request(executor, program->requests.items[i]));
  return RH_OK;
}

static rh_key key_in_run(const rh_device_list *devices, uint32_t communication_id) {
  return (rh_key){devices->hash, communication_id};
}

static rh_status note_acquired(rh_executor *executor, rh_acquired acquired) {
  rh_cliques *cliques = &executor->cliques;
  const rh_clique_key *key = &acquired.seat.clique->key;
  RH_TRY(RH_PUSH(executor->arena, cliques->acquired, acquired));
  if (cliques->acquired.count <= MOST_SCANNED)
    return RH_OK;
  rh_seat *seat;
  RH_TRY(RH_ENSURE(&cliques->later_seats, executor->arena,
                   key_in_run(key->devices, key->communication_id), seat));
  *seat = acquired.seat;
  return RH_OK;
}

// Within one run, these two tell cliques apart. The seat has no clique if there is none.
static rh_seat find_seat(const rh_cliques *cliques, const rh_device_list *devices,
                         uint32_t communication_id) {
  for (size_t i = 0; i < RH_LESSER(cliques->acquired.count, MOST_SCANNED); i++) {
    const rh_seat seat = cliques->acquired.items[i].seat;
    if (seat.clique->key.devices->hash == devices->hash &&
        seat.clique->key.communication_id == communication_id)
      return seat;
  }
  const rh_seat *later = rh_map_get(&cliques->later_seats, key_in_run(devices, communication_id));
  return later ? *later : (rh_seat){0};
}

static rh_seat find_acquired(const rh_cliques *cliques, const rh_clique_key *key) {
  const rh_seat seat = find_seat(cliques, key->devices, key->communication_id);
  return seat.clique && rh_clique_key_compare(&seat.clique->key, key) == 0 ? seat : (rh_seat){0};
}

// Every rank of a parent has to join its split, so only a clique of this run whose devices are
// exactly those of all the groups will do.
static rh_seat find_parent(const rh_cliques *cliques, const rh_clique_request *request) {
  const rh_seat forced =
      request->parent.devices ? find_acquired(cliques, &request->parent) : (rh_seat){0};
  if (forced.clique || !request->groups)
    return forced;
  return find_seat(cliques, request->groups->members, request->key.communication_id);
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
    const char *name = cliques->requests.filed.items[cliques->acquired.count]->name;
    const rh_seat parent = find_parent(cliques, request);
    rh_seat seat;
    RH_TRY(rh_seat_find(executor, &request->key, &seat));
    RH_TRY(rh_hold_take(executor, seat, parent.clique, name, &cliques->pending));
    if (!rh_is_parked(executor))
      RH_TRY(ask_once(executor, 1));
    if (!rh_is_parked(executor))
      RH_TRY(rh_seat_fill(executor, seat, parent, request->requirements, name));
    if (rh_is_parked(executor))
      break;
    RH_TRY(note_acquired(executor, (rh_acquired){seat, cliques->pending}));
    cliques->pending = NULL;
    rh_executor_note_taken(executor, seat.clique);
  }
  return RH_OK;
}

rh_status rh_cliques_acquire_one(rh_executor *executor, uint32_t slot) {
  rh_cliques *cliques = &executor->cliques;
  const rh_slot_use *use = &executor->program->slots.items[slot];
  RH_TRY(rh_cliques_seat(executor, slot));
  const rh_seat seat = cliques->bindings[slot].seat;
  rh_seat parent = {0};
  if (use->family->parent && !rh_seat_communicator(seat)) {
    RH_TRY(rh_cliques_acquire_one(executor, use->parent_slot));
    parent = cliques->bindings[use->parent_slot].seat;
  }
  const bool joins = !rh_seat_communicator(seat) && !seat.clique->ranks[seat.local].device;
  if (!rh_is_parked(executor))
    RH_TRY(rh_seat_fill(executor, seat, parent, 0, use->family->name));
  if (rh_is_parked(executor))
    return RH_OK;
  if (!find_acquired(cliques, &seat.clique->key).clique)
    RH_TRY(note_acquired(executor, (rh_acquired){.seat = seat}));
  // The last rank to join has not waited, but another host may come before its next step as well.
  const rh_host_action next = {RH_ACTION_THUNK, rh_executor_thunk(executor), .stage = 1};
  return joins ? rh_executor_ask(executor, next) : RH_OK;
}

rh_status rh_cliques_collect(const rh_executor *executor, uint32_t slot) {
  const rh_slot_use *use = &executor->program->slots.items[slot];
  rh_clique *clique = executor->cliques.bindings[slot].seat.clique;
  if (clique && clique->is_being_made)
    RH_TRY(rh_clique_collect(executor, clique));
  return use->family->parent ? rh_cliques_collect(executor, use->parent_slot) : RH_OK;
}

void rh_cliques_unlock(rh_executor *executor) {
  for (size_t i = 0; i < executor->cliques.acquired.count; i++) {
    const rh_acquired *acquired = &executor->cliques.acquired.items[i];
    if (!acquired->hold)
      continue;
    rh_executor_note_given(executor, acquired->seat.clique);
    rh_hold_release(acquired->hold, acquired->seat);
  }
}

bool rh_cliques_is_empty(const rh_cliques *cliques) {
  return cliques->acquired.count == 0;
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

rh_status rh_cliques_find_for_device(const rh_cliques *cliques, const rh_clique_key *key,
                                     rh_device_id device, rh_communicator **communicator) {
  rh_rank rank;
  if (!rh_clique_key_rank(key, device, &rank))
    return RH_FAIL(RH_INVALID_ARGUMENT, "device %d is not in the clique", device.value);
  return rh_cliques_find(cliques, key, rank, communicator);
}

rh_status rh_cliques_peer_access_enabled(const rh_cliques *cliques, const rh_clique_key *key,
                                         bool *enabled) {
  const rh_clique *clique;
  RH_TRY(find_clique(cliques, key, &clique));
  *enabled = clique->has_peer_access;
  return RH_OK;
}
