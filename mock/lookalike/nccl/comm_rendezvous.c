// Ranks that come together to make communicators, under an id or by splitting one.
#include <stdlib.h>

#include "mock/engine/comm_init.h"
#include "mock/lookalike/journal.h"
#include "mock/lookalike/nccl/communicator.h"

typedef struct entrant {
  ncclComm_t comm; // NULL until it has come
  ncclComm_t parent;
  ncclComm_t *handle;
  int color;
  int key;
  int position;
} entrant;

typedef struct rh_comm_rendezvous {
  int count;
  int arrived;
  entrant *entrants; // by rank, which for a split is the parent's
  const char *call;
  ncclComm_t split;      // the parent, unless only some of its ranks take part
  rh_device_set devices; // of a shrink; else unknown until all have come
  bool is_told;          // in the journal, as one that hangs
} assembly;

static void journal_clique(rh_lookalike *state, uint32_t number, const rh_device_set *devices) {
  rh_arena scratch = {0};
  rh_string_builder text = {.arena = &scratch};
  const char *list;
  for (size_t i = 0; i < devices->count; i++)
    rh_append(&text, "\t%d", devices->items[i].value);
  RH_CHECK_OR_EXIT(state, rh_string_finish(&text, &list));
  rh_journal_write(state, "clique\t%u%s", number, list);
  rh_arena_free(&scratch);
}

static void make_clique(rh_lookalike *state, const entrant *members, int count) {
  rh_device_set devices = {0};
  rh_clique_key key = {.local_count = (uint32_t)count};
  for (int rank = 0; rank < count; rank++)
    RH_CHECK_OR_EXIT(
        state, RH_PUSH(&state->arena, devices, (rh_device_id){members[rank].comm->gpu->ordinal}));
  RH_CHECK_OR_EXIT(
      state, rh_device_list_intern(state->context, devices.items, devices.count, &key.devices));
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
  RH_CHECK_OR_EXIT(state, rh_virtual_clique_create(state->engine, &key, &clique));
  journal_clique(state, number, &devices);
  rh_siblings *siblings;
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, siblings, 1));
  siblings->undestroyed = count;
  for (int rank = 0; rank < count; rank++) {
    ncclComm_t comm = members[rank].comm;
    comm->rank = rank;
    comm->count = count;
    comm->clique = number;
    comm->siblings = siblings;
    comm->error = rh_read_environment(state, comm);
    comm->ready = rh_virtual_clique_join(state->engine, clique, &key, (rh_rank){rank},
                                         comm->gpu->host->device);
    // Any other handle was set by its call, and may have gone out of scope since.
    if (members[rank].parent)
      *members[rank].handle = comm;
    rh_journal_write(state, "thunk\t%d\tacquire\tclique\tc%u", comm->gpu->ordinal, number);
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

static rh_key key_of(const rh_grouped_call *call) {
  if (!call->parent)
    return rh_key_of_bytes(&call->id, sizeof call->id, 0);
  if (call->survivors.count)
    return rh_key_of_bytes(call->survivors.items, call->survivors.count * sizeof(rh_device_id),
                           call->parent->clique);
  return (rh_key){call->parent->clique, call->parent->splits++};
}

static ncclResult_t arrive(rh_lookalike *state, rh_grouped_call *call) {
  ncclComm_t parent = call->parent;
  const int count = call->comm->count;
  const int position = call->comm->rank;
  const rh_key key = key_of(call);
  if (!parent && !rh_is_known_id(state, &call->id))
    return rh_warn(state, ncclSystemError, "the id is not one that ncclGetUniqueId gave");
  assembly *a;
  RH_CHECK_OR_EXIT(state, RH_ENSURE(&state->formations, &state->arena, key, a));
  if (!a->entrants) {
    *a = (assembly){count, .call = call->call, .split = call->survivors.count ? NULL : parent,
                    .devices = call->survivors};
    RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, a->entrants, (size_t)count));
  }
  // NCCL's root closes its socket once all ranks have come.
  if (a->arrived == a->count)
    return rh_warn_of_misuse(
        state, ncclRemoteError,
        "an id has made a communicator already; each needs a new ncclGetUniqueId");
  // NCCL would hang here, or lose a socket.
  if (a->count != count || a->entrants[position].comm)
    return rh_warn(state, ncclInvalidUsage,
                   "the ranks of one id disagree on their number, or a rank is given twice");
  a->entrants[position] =
      (entrant){call->comm, parent, call->handle, call->color, call->key, position};
  call->comm->assembly = a;
  if (parent) {
    parent->assembly = a;
    parent->unfinished_splits++;
  }
  if (++a->arrived == count) {
    if (parent)
      rh_map_remove(&state->formations, key);
    conclude(state, a);
  }
  return ncclSuccess;
}

static bool is_whole(const rh_waiter *waiter) {
  const assembly *a = ((ncclComm_t)waiter->object)->assembly;
  return a->arrived == a->count;
}

// The devices of ranks that never came are unknown, so the lowest free ones stand in.
static bool guess_devices(rh_lookalike *state, const assembly *a, rh_device_set *devices) {
  bool *is_taken;
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, is_taken, (size_t)state->gpu_count + 1));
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
    RH_CHECK_OR_EXIT(
        state, RH_PUSH(&state->arena, *devices,
                       (rh_device_id){a->entrants[rank].comm ? a->entrants[rank].comm->gpu->ordinal
                                                             : spare++}));
  }
  return a->count <= state->gpu_count;
}

// In the scenario a barrier plays a split that hangs: it too needs all of the parent's hosts.
void rh_journal_assembly(rh_lookalike *state, const rh_waiter *waiter) {
  assembly *a = ((ncclComm_t)waiter->object)->assembly;
  if (!a || is_whole(waiter) || a->is_told)
    return;
  a->is_told = true;
  const bool is_writable = a->split || a->devices.count || guess_devices(state, a, &a->devices);
  const uint32_t number = a->split ? a->split->clique : state->clique_count++;
  rh_journal_write(state,
                   "note\t%d of %d ranks called %s; a thread that drives several ranks must make "
                   "their calls in one group",
                   a->arrived, a->count, a->call);
  if (is_writable && !a->split)
    journal_clique(state, number, &a->devices);
  for (int rank = 0; is_writable && rank < a->count; rank++)
    if (a->entrants[rank].comm)
      rh_journal_write(state, "thunk\t%d\t%s\tname\t%s\tclique\tc%u",
                       a->entrants[rank].comm->gpu->ordinal, a->split ? "barrier" : "acquire",
                       a->call, number);
}

ncclResult_t rh_join_all(rh_lookalike *state, rh_grouped_call *calls, size_t count, bool blocks) {
  ncclResult_t result = ncclSuccess;
  for (rh_grouped_call *call = calls; call < calls + count && result == ncclSuccess; call++)
    if (call->kind == RH_DEFERRED_JOINING)
      result = arrive(state, call);
  for (rh_grouped_call *call = calls; blocks && call < calls + count && result == ncclSuccess;
       call++) {
    if (call->kind != RH_DEFERRED_JOINING)
      continue;
    rh_block_thread(state, (rh_waiter){call->call, call->comm->gpu, call->comm, is_whole,
                                       .journal = rh_journal_assembly});
    result = call->comm->error;
  }
  return result;
}
