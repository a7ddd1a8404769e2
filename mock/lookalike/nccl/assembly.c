// Ranks that come together to make communicators, under an id or by splitting one.
#include <stdlib.h>

#include "base/ranges.h"
#include "lookalike/blocking.h"
#include "lookalike/journal.h"
#include "lookalike/nccl/communicator.h"
#include "mock/formation.h"

typedef struct entrant {
  ncclComm_t comm; // NULL until it has come
  ncclComm_t parent;
  ncclComm_t *handle;
  int color;
  int key;
  int position;
} entrant;

typedef struct rh_assembly {
  int count;
  int arrived;
  entrant *entrants; // by rank, which for a split is the parent's
  bool is_told;      // in the journal, as one that hangs
} assembly;

static void journal_clique(rh_lookalike *state, uint32_t number, const rh_device_set *devices) {
  rh_arena scratch = {0};
  rh_text text = {.arena = &scratch};
  const char *list;
  for (size_t i = 0; i < devices->count; i++)
    rh_text_add(&text, "%s%d", i ? ", " : "", devices->items[i].value);
  RH_INSIST(state, rh_text_finish(&text, &list));
  rh_journal_write(state, "clique\tc%u: {groups: [[%s]], id: %u}", number, list, number);
  rh_arena_free(&scratch);
}

static void make_clique(rh_lookalike *state, const entrant *members, int count) {
  rh_device_set devices = {0};
  rh_clique_key key = {.local_count = (uint32_t)count};
  for (int rank = 0; rank < count; rank++)
    RH_INSIST(state,
              RH_PUSH(&state->arena, devices, (rh_device_id){members[rank].comm->gpu->ordinal}));
  RH_INSIST(state,
            rh_device_list_intern(state->context, devices.items, devices.count, &key.devices));
  bool shares_a_gpu = false;
  for (int rank = 0; rank < count; rank++)
    shares_a_gpu |= rh_device_list_find(key.devices, devices.items[rank]) != rank;
  for (int rank = 0; shares_a_gpu && rank < count; rank++)
    members[rank].comm->error =
        rh_warn(state, ncclInvalidUsage, "two ranks of one communicator are on the same GPU");
  if (shares_a_gpu)
    return;
  rh_virtual_clique *clique;
  const uint32_t number = state->clique_count++;
  RH_INSIST(state, rh_virtual_clique_create(state->world, &key, &clique));
  journal_clique(state, number, &devices);
  for (int rank = 0; rank < count; rank++) {
    ncclComm_t comm = members[rank].comm;
    comm->rank = rank;
    comm->count = count;
    comm->clique = number;
    comm->ready = rh_virtual_clique_join(state->world, clique, &key, (rh_rank){rank},
                                         comm->gpu->host->device);
    *members[rank].handle = comm;
    rh_journal_write(state, "thunk\t%d\tacquire: {clique: c%u}", comm->gpu->ordinal, number);
  }
}

static int compare_entrants(const void *a, const void *b) {
  const entrant *first = a;
  const entrant *second = b;
  if (first->color != second->color)
    return RH_ORDER(first->color, second->color);
  return first->key != second->key ? RH_ORDER(first->key, second->key)
                                   : RH_ORDER(first->position, second->position);
}

static void conclude(rh_lookalike *state, assembly *a) {
  qsort(a->entrants, (size_t)a->count, sizeof *a->entrants, compare_entrants);
  for (int first = 0, end = 0; first < a->count; first = end) {
    for (; end < a->count && a->entrants[end].color == a->entrants[first].color; end++)
      if (a->entrants[end].parent)
        a->entrants[end].parent->unfinished_splits--;
    if (a->entrants[first].color != NCCL_SPLIT_NOCOLOR)
      make_clique(state, a->entrants + first, end - first);
  }
}

static ncclResult_t arrive(rh_lookalike *state, rh_deferred *call) {
  ncclComm_t parent = call->parent;
  const int count = parent ? parent->count : call->comm->count;
  const int position = parent ? parent->rank : call->comm->rank;
  const rh_key key = parent ? (rh_key){parent->clique, parent->splits++}
                            : rh_key_of_bytes(&call->id, sizeof call->id, 0);
  assembly *a;
  RH_INSIST(state, RH_ENSURE(&state->formations, &state->arena, key, a));
  if (!a->entrants) {
    a->count = count;
    RH_INSIST(state, RH_NEW(&state->arena, a->entrants, (size_t)count));
  }
  // NCCL would hang here, or lose a socket.
  if (a->count != count || a->entrants[position].comm)
    return rh_warn(state, ncclInvalidUsage,
                   "the ranks of one id disagree on their number, or a rank is given twice");
  a->entrants[position] =
      (entrant){call->comm, parent, call->handle, call->color, call->key, position};
  call->assembly = a;
  if (parent)
    parent->unfinished_splits++;
  if (++a->arrived == count) {
    rh_map_remove(&state->formations, key);
    conclude(state, a);
  }
  return ncclSuccess;
}

static bool is_whole(const rh_waiter *waiter) {
  const assembly *a = ((const rh_deferred *)waiter->object)->assembly;
  return a->arrived == a->count;
}

// The devices of ranks that never came are unknown, so the lowest free ones stand in.
static bool guess_devices(rh_lookalike *state, const assembly *a, rh_device_set *devices) {
  bool *is_taken;
  RH_INSIST(state, RH_NEW(&state->arena, is_taken, (size_t)state->gpu_count + 1));
  for (int rank = 0; rank < a->count; rank++) {
    bool *taken = a->entrants[rank].comm ? &is_taken[a->entrants[rank].comm->gpu->ordinal] : NULL;
    if (taken && *taken)
      return false;
    if (taken)
      *taken = true;
  }
  for (int rank = 0, spare = 0; rank < a->count; rank++) {
    while (spare < state->gpu_count && is_taken[spare])
      spare++;
    RH_INSIST(state,
              RH_PUSH(&state->arena, *devices,
                      (rh_device_id){a->entrants[rank].comm ? a->entrants[rank].comm->gpu->ordinal
                                                            : spare++}));
  }
  return a->count <= state->gpu_count;
}

// In the scenario a barrier plays a split that hangs: it too needs all of the parent's hosts.
static void journal_hang(rh_lookalike *state, const rh_waiter *waiter) {
  const rh_deferred *call = waiter->object;
  assembly *a = call->assembly;
  if (is_whole(waiter) || a->is_told)
    return;
  a->is_told = true;
  rh_device_set devices = {0};
  const bool is_writable = call->parent || guess_devices(state, a, &devices);
  const uint32_t number = call->parent ? call->parent->clique : state->clique_count++;
  rh_journal_write(state,
                   "note\t%d of %d ranks called %s; a thread that drives several ranks must make "
                   "their calls in one group",
                   a->arrived, a->count, call->call);
  if (is_writable && !call->parent)
    journal_clique(state, number, &devices);
  for (int rank = 0; is_writable && rank < a->count; rank++)
    if (a->entrants[rank].comm)
      rh_journal_write(state, "thunk\t%d\t%s: {name: %s, clique: c%u}",
                       a->entrants[rank].comm->gpu->ordinal, call->parent ? "barrier" : "acquire",
                       call->call, number);
}

ncclResult_t rh_join_all(rh_lookalike *state, rh_deferred *calls, size_t count) {
  ncclResult_t result = ncclSuccess;
  for (size_t i = 0; i < count && result == ncclSuccess; i++)
    if (calls[i].handle)
      result = arrive(state, &calls[i]);
  for (size_t i = 0; i < count && (result == ncclSuccess || result == ncclInProgress); i++) {
    rh_deferred *call = &calls[i];
    if (!call->handle)
      continue;
    if (call->parent ? call->parent->is_nonblocking : call->comm->is_nonblocking) {
      result = call->parent || call->comm->ready ? result : ncclInProgress;
      continue;
    }
    rh_block_thread(
        state, (rh_waiter){call->call, call->comm->gpu, call, is_whole, .journal = journal_hang});
    if (call->comm->error != ncclSuccess)
      result = call->comm->error;
  }
  return result;
}
