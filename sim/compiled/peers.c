#include "sim/compiled/peers.h"

typedef enum purpose {
  TO_CREATE,
  TO_SPLIT,
  TO_CONNECT,
  TO_SYNCHRONIZE
} purpose;

static rh_status find_meeting(rh_compiler *c, const void *object, purpose why, uint64_t detail,
                              uint32_t size, uint32_t *index) {
  const rh_key key = rh_key_of(object, detail << 2 | why);
  uint32_t *number;
  RH_TRY(RH_ENSURE(&c->device.meetings, &c->engine.state.arena, key, number));
  if (!*number) {
    rh_compiled_meeting *meeting;
    RH_TRY(rh_compiled_find_meeting(c->compiled, key, size, &meeting));
    RH_TRY(RH_PUSH(&c->arena, c->meetings, meeting));
    *number = (uint32_t)c->meetings.count;
  }
  *index = *number - 1;
  return RH_OK;
}

static rh_status find_member(rh_compiler *c, const rh_device_list *devices, uint32_t id,
                             rh_compiled_member **found) {
  RH_TRY(RH_ENSURE(&c->device.members, &c->engine.state.arena, rh_key_of(devices, id), *found));
  rh_compiled_member *member = *found;
  if (member->clique)
    return RH_OK;
  rh_device *device = c->device.host.base.device;
  const bool has_own_queue = c->engine.state.assumed.values[RH_KERNEL_OVERLAP];
  member->base.base = (rh_communicator){&c->engine.collectives,
                                        device,
                                        {.devices = devices, .communication_id = id},
                                        {rh_device_list_find(devices, device->id)}};
  if (c->compiled->fold)
    member->base.member = rh_fold_member_of(c->compiled->fold, device->id, &member->base.base.key);
  member->base.queue =
      has_own_queue ? &member->base.own_queue : &((rh_virtual_device *)device)->calls;
  if (has_own_queue || !c->queue_streams.count)
    RH_TRY(RH_PUSH(&c->arena, c->queue_streams, 0));
  member->queue = (uint32_t)c->queue_streams.count - 1;
  return rh_compiled_find_clique(c->compiled, &member->base, &member->clique);
}

static rh_compiled_member *find_acquired(const rh_compiler *c, const rh_device_list *devices,
                                         uint32_t id) {
  rh_compiled_member *member = rh_map_get(&c->device.members, rh_key_of(devices, id));
  return member && member->made ? member : NULL;
}

// Before the first thunk all clocks are 0, so that a meeting moves none.
static rh_status meet(rh_compiler *c, const rh_compiled_member *member, purpose why,
                      uint64_t detail) {
  uint32_t index;
  RH_TRY(find_meeting(c, member->clique, why, detail, member->clique->size, &index));
  c->executor_steps++;
  if (c->device.thunk)
    return rh_emit(c, (rh_step){RH_STEP_MEET, .index = index});
  RH_TRY(RH_PUSH(&c->arena, c->connecting, index));
  return rh_peers_connect(c);
}

// All ranks must name the same parent, and every rank of that must join a split.
static rh_status make(rh_compiler *c, rh_compiled_member *member, rh_compiled_member *parent) {
  if (member->made)
    return RH_OK;
  member->made = &member->base.base;
  RH_TRY(meet(c, member, TO_CREATE, parent ? (uintptr_t)parent->clique : 0));
  return parent ? meet(c, parent, TO_SPLIT, parent->splits++) : RH_OK;
}

static rh_status bind(rh_compiler *c, uint32_t slot, rh_compiled_member **member) {
  rh_executor *executor = c->device.executor;
  rh_bound_clique *binding = &executor->cliques.bindings[slot];
  RH_TRY(find_member(c, binding->devices, executor->program->slots.items[slot].clique_def->id,
                     member));
  binding->local_rank.communicator = &(*member)->made;
  return RH_OK;
}

rh_status rh_peers_prepare(rh_compiler *c) {
  rh_clique_requests *requests = &c->device.executor->cliques.requests;
  RH_TRY(rh_cliques_prepare(c->device.executor));
  for (size_t i = 0; i < rh_clique_requests_count(requests); i++) {
    const rh_clique_request *request = rh_clique_requests_ordered(requests, i);
    rh_compiled_member *parent =
        find_acquired(c, request->parent.devices, request->parent.communication_id);
    if (!parent && request->groups)
      parent = find_acquired(c, request->groups->members, request->key.communication_id);
    rh_compiled_member *member;
    RH_TRY(find_member(c, request->key.devices, request->key.communication_id, &member));
    RH_TRY(make(c, member, parent));
  }
  return RH_OK;
}

static rh_status acquire(rh_compiler *c, uint32_t slot, rh_compiled_member **member) {
  const rh_clique_use *use = &c->device.executor->program->slots.items[slot];
  rh_compiled_member *parent = NULL;
  RH_TRY(bind(c, slot, member));
  if (use->clique_def->parent && !(*member)->made)
    RH_TRY(acquire(c, use->parent_slot, &parent));
  return make(c, *member, parent);
}

rh_status rh_peers_acquire(rh_compiler *c, uint32_t slot) {
  rh_compiled_member *member;
  return rh_local_rank_communicator(c->device.executor->cliques.bindings[slot].local_rank)
             ? RH_OK
             : acquire(c, slot, &member);
}

rh_status rh_peers_barrier(rh_compiler *c, const rh_clique_key *key) {
  uint32_t index;
  const rh_fold *fold = c->compiled->fold;
  const rh_folded_group *folded =
      fold ? rh_fold_member_of(fold, c->device.host.base.device->id, key)->group : NULL;
  RH_TRY(folded
             ? find_meeting(c, folded, TO_SYNCHRONIZE, 0, (uint32_t)folded->members.count, &index)
             : find_meeting(c, key->devices, TO_SYNCHRONIZE, key->communication_id,
                            key->devices->count, &index));
  return rh_emit(c, (rh_step){RH_STEP_MEET, .index = index});
}

static rh_status note_connection(rh_compiler *c, rh_thunk_kind kind, const void *object,
                                 uint64_t detail, uint32_t size) {
  const rh_assumption blocks =
      rh_algorithms_for(kind) ? RH_RUNTIME_CONNECT : RH_FIRST_USE_BLOCKS_HOST;
  uint32_t index;
  if (!c->engine.state.assumed.values[blocks])
    return RH_OK;
  RH_TRY(find_meeting(c, object, TO_CONNECT, detail, size, &index));
  return RH_PUSH(&c->arena, c->connecting, index);
}

static rh_status add_port(rh_compiler *c, const rh_compiled_member *member, rh_thunk_kind kind,
                          rh_rank peer) {
  const rh_rank own = member->base.base.rank;
  rh_compiled_port port = {.clique = member->clique, own, peer};
  if (rh_is_message(kind)) {
    RH_TRY(rh_compiled_find_route(c->compiled, member->clique, &member->base, kind, peer,
                                  &port.route));
    if (peer.value != own.value)
      RH_TRY(note_connection(c, kind, port.route, 0, 2));
  }
  return RH_PUSH(&c->arena, c->ports, port);
}

rh_status rh_peers_find_port(rh_compiler *c, rh_compiled_member *member, rh_thunk_kind kind,
                             rh_algorithm algorithm, rh_rank peer, uint32_t *port) {
  const bool is_message = rh_is_message(kind);
  if (!is_message && !(member->algorithms[kind] & 1U << algorithm))
    RH_TRY(note_connection(c, kind, member->clique, (uint64_t)kind * RH_ALGORITHM_COUNT + algorithm,
                           member->clique->size));
  member->algorithms[kind] |= 1U << algorithm;
  if (!is_message && !rh_is_routed(kind))
    peer.value = -1;
  const uint64_t detail = (uint64_t)(is_message ? kind + 1 : 0) << 32 | (uint32_t)peer.value;
  uint32_t *number;
  RH_TRY(RH_ENSURE(&c->device.ports, &c->engine.state.arena, rh_key_of(member, detail), number));
  if (!*number) {
    RH_TRY(add_port(c, member, kind, peer));
    *number = (uint32_t)c->ports.count;
  }
  *port = *number - 1;
  return RH_OK;
}

rh_status rh_peers_connect(rh_compiler *c) {
  for (size_t i = 0; i < c->connecting.count; i++)
    RH_TRY(rh_emit(c, (rh_step){RH_STEP_ARRIVE, .index = c->connecting.items[i]}));
  for (size_t i = 0; i < c->connecting.count; i++)
    RH_TRY(rh_emit(c, (rh_step){RH_STEP_AWAIT, .index = c->connecting.items[i]}));
  c->compiled->awaits += c->connecting.count;
  c->executor_steps += 2 * (double)c->connecting.count;
  c->connecting.count = 0;
  return RH_OK;
}
