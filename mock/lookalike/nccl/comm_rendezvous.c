// Ranks that come together to make communicators, under an id or by splitting one.
#include <stdlib.h>

#include "mock/engine/comm_init.h"
#include "mock/lookalike/nccl/communicator.h"

typedef struct participant {
  ncclComm_t comm; // NULL until it has come
  ncclComm_t parent;
  ncclComm_t *handle;
  int color;
  int key;
  int position;
  rh_call_origin origin;
} participant;

typedef struct rh_comm_rendezvous {
  int count;
  int arrived;
  participant *participants; // by rank, which for a split is the parent's
  const char *call;
  const char *name;      // that an adapter gave, or NULL
  ncclComm_t split;      // the parent, unless only some of its ranks take part
  rh_device_set devices; // of a shrink or an adapter; else unknown until all have come
  bool is_recorded;      // as one that hangs
} rendezvous;

static void make_clique(rh_lookalike *state, const char *name, const participant *members,
                        int count) {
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
  if (shares_a_gpu) {
    const char *reason = "two ranks of one communicator are on the same GPU";
    for (int rank = 0; rank < count; rank++)
      members[rank].comm->error =
          rh_warn_process(members[rank].comm->gpu->process, ncclInvalidUsage, reason);
    rh_lookalike_misuse(state, "%s", reason);
    return;
  }
  rh_virtual_clique *clique;
  state->recording.has_communicator = true;
  const uint32_t number = rh_recorder_add_clique(state, name, &devices);
  RH_CHECK_OR_EXIT(state, rh_virtual_clique_create(state->engine, &key, &clique));
  rh_comm_shared *shared;
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, shared, 1));
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, shared->ranks, (size_t)count));
  const rh_call_origin own = state->origin;
  for (int rank = 0; rank < count; rank++) {
    ncclComm_t comm = shared->ranks[rank] = members[rank].comm;
    comm->rank = rank;
    comm->count = count;
    comm->clique = number;
    comm->shared = shared;
    RH_CHECK_OR_EXIT(state, RH_ENSURE(&shared->locals, &state->arena,
                                      rh_key_of(comm->gpu->process, 0), comm->local));
    comm->local->undestroyed++;
    comm->error = rh_read_environment(state, comm);
    comm->ready = rh_virtual_clique_join(state->engine, clique, &key, (rh_rank){rank},
                                         comm->gpu->host->device);
    // Any other handle was set by its call, and may have gone out of scope since.
    if (members[rank].parent)
      rh_process_write(state, comm->gpu->process, members[rank].handle, &comm, sizeof(void *));
    state->origin = members[rank].origin;
    rh_recorder_add_host_wait(state, rh_comm_event(comm, RH_THUNK_ACQUIRE, number), NULL,
                              rh_lookalike_time(state), true);
  }
  state->origin = own;
}

static int compare_participants(const void *a, const void *b) {
  const participant *first = a;
  const participant *second = b;
  if (first->color != second->color)
    return RH_ORDER(first->color, second->color);
  return first->key != second->key ? RH_ORDER(first->key, second->key)
                                   : RH_ORDER(first->position, second->position);
}

static void make_cliques(rh_lookalike *state, rendezvous *r) {
  qsort(r->participants, (size_t)r->count, sizeof *r->participants, compare_participants);
  for (int first = 0, end = 0; first < r->count; first = end) {
    for (; end < r->count && r->participants[end].color == r->participants[first].color; end++)
      if (r->participants[end].parent)
        r->participants[end].parent->unfinished_splits--;
    if (r->participants[first].color != NCCL_SPLIT_NOCOLOR)
      make_clique(state, r->name, r->participants + first, end - first);
  }
}

static rh_key key_of(const rh_grouped_call *call) {
  if (call->members.count)
    return rh_key_of_bytes(call->members.items, call->members.count * sizeof(rh_device_id),
                           call->parent ? call->parent->clique : (uintptr_t)call->name);
  if (!call->parent)
    return rh_key_of_bytes(&call->id, sizeof call->id, 0);
  return (rh_key){call->parent->clique, call->parent->splits++};
}

static ncclResult_t arrive(rh_lookalike *state, rh_grouped_call *call) {
  ncclComm_t parent = call->parent;
  const int count = call->comm->count;
  const int position = call->comm->rank;
  const rh_key key = key_of(call);
  if (!parent && !call->name && !rh_is_known_id(state, &call->id))
    return rh_warn(ncclSystemError, "the id is not one that ncclGetUniqueId gave");
  rendezvous *r;
  RH_CHECK_OR_EXIT(state, RH_ENSURE(&state->rendezvous, &state->arena, key, r));
  if (!r->participants) {
    *r = (rendezvous){count, .call = call->call, .name = call->name,
                      .split = call->members.count ? NULL : parent, .devices = call->members};
    RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, r->participants, (size_t)count));
    state->open_meetings += !parent;
  }
  // NCCL's root closes its socket once all ranks have come.
  if (r->arrived == r->count)
    return rh_warn_of_misuse(
        state, ncclRemoteError,
        "an id has made a communicator already; each needs a new ncclGetUniqueId");
  // NCCL would hang here, or lose a socket.
  if (r->count != count || r->participants[position].comm)
    return rh_warn(ncclInvalidUsage,
                   "the ranks of one id disagree on their number, or a rank is given twice");
  r->participants[position] = (participant){call->comm, parent,   call->handle, call->color,
                                            call->key,  position, call->origin};
  call->comm->rendezvous = r;
  if (parent) {
    parent->rendezvous = r;
    parent->unfinished_splits++;
  }
  if (++r->arrived == count) {
    state->open_meetings -= !parent;
    if (parent || call->name)
      rh_map_remove(&state->rendezvous, key);
    make_cliques(state, r);
  }
  return ncclSuccess;
}

static bool is_complete(const rh_waiter *waiter) {
  const rendezvous *r = ((ncclComm_t)waiter->object)->rendezvous;
  return r->arrived == r->count;
}

static int ordinal_of(const rendezvous *r, int rank) {
  return r->participants[rank].comm->gpu->ordinal;
}

// Returns the device that a rank which never came would probably have, or a negative number. That
// is the one which the launcher's rank of that number chose, or else it continues the others' row.
static int expected_device(const rh_lookalike *state, const rendezvous *r, int absent) {
  int present[2] = {-1, -1};
  bool are_launchers_ranks = r->count == state->launch.world_size;
  for (int rank = 0; rank < r->count; rank++) {
    if (!r->participants[rank].comm)
      continue;
    are_launchers_ranks &= r->participants[rank].comm->gpu->process->rank == rank;
    present[present[0] >= 0] = rank;
  }
  const rh_client_process *process =
      rh_map_get(&state->launch.ranks, rh_key_of(NULL, (uint64_t)absent));
  if (are_launchers_ranks && process && process->chosen_gpu)
    return process->chosen_gpu->ordinal;
  const int step = present[1] < 0 ? 1
                                  : (ordinal_of(r, present[1]) - ordinal_of(r, present[0])) /
                                        (present[1] - present[0]);
  return ordinal_of(r, present[0]) + step * (absent - present[0]);
}

// Where the expected device is taken or does not exist, the lowest free one stands in.
static bool guess_devices(rh_lookalike *state, const rendezvous *r, rh_device_set *devices) {
  const int count = (int)state->options.device_count;
  bool *is_taken;
  if (r->count > count)
    return false;
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, is_taken, (size_t)count));
  for (int rank = 0; rank < r->count; rank++) {
    if (!r->participants[rank].comm)
      continue;
    if (is_taken[ordinal_of(r, rank)])
      return false;
    is_taken[ordinal_of(r, rank)] = true;
  }
  for (int rank = 0; rank < r->count; rank++) {
    const bool has_come = r->participants[rank].comm;
    int ordinal = has_come ? ordinal_of(r, rank) : expected_device(state, r, rank);
    for (int spare = 0; !has_come && (ordinal < 0 || ordinal >= count || is_taken[ordinal]);
         spare++)
      ordinal = spare;
    is_taken[ordinal] = true;
    RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, *devices, (rh_device_id){ordinal}));
  }
  return true;
}

static rh_device_id device_of(const rendezvous *r, int rank) {
  return r->split ? (rh_device_id){r->split->shared->ranks[rank]->gpu->ordinal}
                  : r->devices.items[rank];
}

// In the scenario a barrier stands for a split that hangs: it too needs all of the parent's hosts.
void rh_record_rendezvous(rh_lookalike *state, const rh_waiter *waiter) {
  rendezvous *r = ((ncclComm_t)waiter->object)->rendezvous;
  if (!r || is_complete(waiter) || r->is_recorded)
    return;
  r->is_recorded = true;
  const rh_client_process *process = waiter->gpu->process;
  rh_recorder_note(state, "%d of %d ranks called %s%s", r->arrived, r->count, r->call,
                   process->rank >= 0
                       ? ""
                       : "; a thread that drives several ranks must make their calls in one group");
  if (!r->split && !r->devices.count && !guess_devices(state, r, &r->devices))
    return;
  const uint32_t number =
      r->split ? r->split->clique : rh_recorder_add_clique(state, r->name, &r->devices);
  rh_blocked_on blocked_on = {r->split ? RH_WAIT_SPLIT : RH_WAIT_CREATE, .object = r};
  rh_device_set absent = {0};
  blocked_on.name = state->recording.trace.groups.items[number]->name;
  for (int rank = 0; rank < r->count; rank++)
    if (!r->participants[rank].comm)
      RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, absent, device_of(r, rank)));
  for (int rank = 0; rank < r->count; rank++) {
    ncclComm_t comm = r->participants[rank].comm;
    if (!comm)
      continue;
    state->origin = r->participants[rank].origin;
    blocked_on.site = rh_recorder_add_host_wait(
        state, rh_comm_event(comm, r->split ? RH_THUNK_BARRIER : RH_THUNK_ACQUIRE, number), r->call,
        waiter->since, false);
    rh_diagnosis_await_devices(state, comm->gpu, blocked_on, &absent);
  }
}

ncclResult_t rh_join_all(rh_lookalike *state, rh_grouped_call *calls, size_t count, bool blocks) {
  ncclResult_t result = ncclSuccess;
  for (rh_grouped_call *call = calls; call < calls + count && result == ncclSuccess; call++)
    if (call->kind == RH_GROUPED_JOINING)
      result = arrive(state, call);
  for (rh_grouped_call *call = calls; blocks && call < calls + count && result == ncclSuccess;
       call++) {
    if (call->kind != RH_GROUPED_JOINING)
      continue;
    rh_block_thread(state, (rh_waiter){call->call, call->comm->gpu, call->comm, is_complete,
                                       .record = rh_record_rendezvous});
    result = call->comm->error;
  }
  return result;
}
