// NCCL connects ranks in the first call that needs it. That call's group is not launched, and its
// thread does not return, until the other ranks have made theirs.
#include <stdlib.h>
#include <string.h>

#include "mock/lookalike/nccl/communicator.h"
#include "runtime/thunks/classes.h"

typedef struct connection {
  int missing;       // ranks that have yet to come
  bool *has_arrived; // by rank; for messages, the receiver and the sender
} connection;

typedef struct awaited_connection {
  const connection *connection;
  size_t call; // the position in its group of the call that needs it
} awaited_connection;

// A communicator's connections are told apart by one of these and a number.
typedef enum purpose {
  FOR_COLLECTIVES,
  FOR_ALL_TO_ALL,
  FOR_WINDOW,
  FOR_MESSAGES,
  PURPOSE_COUNT
} purpose;

typedef struct rh_waiting_group {
  rh_arena arena;
  rh_client_process *process;
  RH_VECTOR(awaited_connection) awaited;
  rh_grouped_call *calls;
  size_t count;
  bool blocks; // if not, it frees itself
  bool is_over;
  bool is_recorded; // as one that hangs
  ncclResult_t result;
  struct rh_waiting_group *next;
} waiting_group;

static connection *find(rh_lookalike *state, ncclComm_t comm, purpose use, uint64_t number) {
  const rh_key key = rh_key_of(comm->shared, number * PURPOSE_COUNT + use);
  connection *found = rh_map_get(&state->connections, key);
  if (found)
    return found;
  RH_CHECK_OR_EXIT(state, RH_ENSURE(&state->connections, &state->arena, key, found));
  found->missing = use == FOR_MESSAGES ? 2 : comm->count;
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, found->has_arrived, (size_t)found->missing));
  return found;
}

static const connection *arrive(connection *c, int position) {
  c->missing -= !c->has_arrived[position];
  c->has_arrived[position] = true;
  return c;
}

static const connection *connect_peers(rh_lookalike *state, const rh_grouped_call *call) {
  ncclComm_t comm = call->comm;
  if (comm->has_peer_connections)
    return NULL;
  if (call->operation.kind == RH_THUNK_ALL_TO_ALL) {
    const bool is_connected = comm->connected_peers == 2 * (uint32_t)(comm->count - 1);
    const connection *c = arrive(find(state, comm, FOR_ALL_TO_ALL, 0), comm->rank);
    comm->has_peer_connections = true;
    return is_connected ? NULL : c;
  }
  const int peer = call->operation.peer.value;
  if (peer == comm->rank)
    return NULL;
  const bool sends = call->operation.kind == RH_THUNK_SEND;
  const uint64_t sender = (uint64_t)(sends ? comm->rank : peer);
  const uint64_t receiver = (uint64_t)(sends ? peer : comm->rank);
  connection *c = find(state, comm, FOR_MESSAGES, sender * (uint64_t)comm->count + receiver);
  comm->connected_peers += !c->has_arrived[sends];
  return arrive(c, sends);
}

// Adds the call's rank to the connection that the call needs, and returns that, or NULL.
static const connection *connect_call(rh_lookalike *state, const rh_grouped_call *call) {
  ncclComm_t comm = call->comm;
  if (call->kind == RH_GROUPED_WINDOW)
    return arrive(find(state, comm, FOR_WINDOW, comm->windows++), comm->rank);
  if (!rh_is_communication(call))
    return NULL;
  const bool is_pairwise =
      rh_is_message(call->operation.kind) || call->operation.kind == RH_THUNK_ALL_TO_ALL;
  const connection *c = is_pairwise ? connect_peers(state, call)
                        : comm->has_collective_connections
                            ? NULL
                            : arrive(find(state, comm, FOR_COLLECTIVES, 0), comm->rank);
  comm->has_collective_connections |= !is_pairwise;
  if ((c && call->stream->capture) || comm->gpu->connecting_calls)
    rh_recorder_assume_connected(state);
  return c;
}

static bool needs_peers(const rh_grouped_call *call) {
  return rh_is_communication(call) || call->kind == RH_GROUPED_WINDOW;
}

static void free_group(waiting_group *group) {
  rh_arena_free(&group->arena);
  free(group);
}

static bool is_connected(waiting_group *group) {
  while (group->awaited.count &&
         !group->awaited.items[group->awaited.count - 1].connection->missing)
    group->awaited.count--;
  return group->awaited.count == 0;
}

// A rank that aborts closes its sockets, which fails its peers' connecting as well as its own.
static ncclResult_t find_abort(const waiting_group *group) {
  for (const rh_grouped_call *call = group->calls; call < group->calls + group->count; call++)
    if (needs_peers(call) && call->comm->shared->has_stopped_rank)
      return call->comm->is_stopped ? ncclInternalError : ncclRemoteError;
  return ncclSuccess;
}

static void finish_waiting(rh_lookalike *state, waiting_group *group) {
  for (size_t i = 0; i < group->count; i++) {
    if (needs_peers(&group->calls[i])) {
      group->calls[i].comm->waiting_calls--;
      group->calls[i].comm->gpu->connecting_calls--;
    }
  }
  group->result =
      is_connected(group)
          ? rh_launch_all(state, group->calls, group->count)
          : rh_warn_process(group->process, find_abort(group),
                            "a rank aborted the communicator while this one waited to connect");
  group->is_over = true;
  if (group->blocks)
    return;
  for (size_t i = 0; group->result != ncclSuccess && i < group->count; i++)
    if (needs_peers(&group->calls[i]) && !group->calls[i].comm->is_stopped)
      group->calls[i].comm->error = group->result;
  free_group(group);
}

void rh_resume_groups(rh_lookalike *state, bool follows_abort) {
  for (waiting_group **link = &state->waiting_groups; *link;) {
    waiting_group *group = *link;
    if (is_connected(group) || (follows_abort && find_abort(group) != ncclSuccess)) {
      *link = group->next;
      finish_waiting(state, group);
    } else {
      link = &group->next;
    }
  }
}

static void await_connection(rh_lookalike *state, const rh_grouped_call *call,
                             const connection *c) {
  ncclComm_t comm = call->comm;
  const bool is_pair =
      call->kind == RH_GROUPED_COMMUNICATION && rh_is_message(call->operation.kind);
  rh_device_set absent = {0};
  for (int rank = 0; rank < comm->count; rank++)
    if (is_pair ? rank == call->operation.peer.value : !c->has_arrived[rank])
      RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, absent,
                                      (rh_device_id){comm->shared->ranks[rank]->gpu->ordinal}));
  rh_diagnosis_await_devices(state, comm->gpu,
                             (rh_blocked_on){RH_WAIT_CONNECTION, NULL, c, call->operation.site},
                             &absent);
}

// Each GPU of the group has a host, which waits for its first connection that is not made.
static void await_connections(rh_lookalike *state, waiting_group *group) {
  bool *is_blocked;
  RH_CHECK_OR_EXIT(state,
                   RH_NEW(&group->arena, is_blocked, (size_t)(int)state->options.device_count));
  for (size_t i = 0; i < group->awaited.count; i++) {
    const awaited_connection *awaited = &group->awaited.items[i];
    const rh_grouped_call *call = &group->calls[awaited->call];
    if (!awaited->connection->missing || is_blocked[call->comm->gpu->ordinal])
      continue;
    is_blocked[call->comm->gpu->ordinal] = true;
    await_connection(state, call, awaited->connection);
  }
}

// In the scenario the calls are enqueued, and wait for the same ranks. A barrier stands for a
// window.
static void record_group(rh_lookalike *state, waiting_group *group) {
  if (group->is_over || group->is_recorded)
    return;
  group->is_recorded = true;
  rh_grouped_call *calls = group->calls;
  for (size_t i = 0; i < group->count; i++) {
    if (calls[i].kind == RH_GROUPED_WINDOW)
      calls[i].operation.site = rh_recorder_add_event(
          state, rh_comm_event(calls[i].comm, RH_THUNK_BARRIER, calls[i].comm->clique),
          calls[i].call);
    bool is_first = rh_is_communication(&calls[i]);
    for (size_t k = i; is_first && k-- > 0;)
      is_first = !rh_is_communication(&calls[k]) || calls[k].comm->gpu != calls[i].comm->gpu;
    if (is_first)
      rh_record_calls(state, calls[i].comm->gpu, calls + i, group->count - i);
  }
  await_connections(state, group);
  if (!state->has_explained_connections)
    rh_recorder_note(state, "NCCL connects ranks in their first call, which does not return until "
                            "the peers have made theirs");
  state->has_explained_connections = true;
}

void rh_record_connections(rh_lookalike *state, const rh_waiter *waiter) {
  ncclComm_t comm = waiter->object;
  for (waiting_group *group = state->waiting_groups; comm->waiting_calls && group;
       group = group->next)
    record_group(state, group);
}

static bool is_over(const rh_waiter *waiter) {
  return ((const waiting_group *)waiter->object)->is_over;
}

static void record_wait(rh_lookalike *state, const rh_waiter *waiter) {
  record_group(state, waiter->object);
}

static ncclResult_t wait_for_peers(rh_lookalike *state, waiting_group *group) {
  const rh_grouped_call *first = NULL;
  for (size_t i = group->count; i-- > 0;) {
    if (needs_peers(&group->calls[i])) {
      first = &group->calls[i];
      first->comm->waiting_calls++;
      first->comm->gpu->connecting_calls++;
    }
  }
  waiting_group **link = &state->waiting_groups;
  while (*link)
    link = &(*link)->next;
  *link = group;
  const bool blocks = group->blocks;
  if (!blocks)
    rh_recorder_assume_connected(state);
  if (find_abort(group) != ncclSuccess)
    rh_resume_groups(state, true);
  if (!blocks || !first)
    return ncclSuccess;
  rh_block_thread(
      state, (rh_waiter){first->call, first->comm->gpu, group, is_over, .record = record_wait});
  const ncclResult_t result = group->result;
  free_group(group);
  return result;
}

ncclResult_t rh_connect_all(rh_lookalike *state, rh_grouped_call *calls, size_t count,
                            bool blocks) {
  waiting_group group = {.process = rh_this_process(), .count = count, .blocks = blocks};
  bool has_completed_one = false;
  for (size_t i = 0; i < count; i++) {
    const connection *c = connect_call(state, &calls[i]);
    has_completed_one |= c && !c->missing;
    if (c && c->missing)
      RH_CHECK_OR_EXIT(state, RH_PUSH(&group.arena, group.awaited, (awaited_connection){c, i}));
  }
  if (has_completed_one)
    rh_resume_groups(state, false);
  if (is_connected(&group)) {
    rh_arena_free(&group.arena);
    return rh_launch_all(state, calls, count);
  }
  RH_CHECK_OR_EXIT(state, RH_NEW(&group.arena, group.calls, count));
  memcpy(group.calls, calls, count * sizeof *calls);
  waiting_group *kept = malloc(sizeof *kept);
  RH_CHECK_OR_EXIT(state, rh_allocated(kept));
  *kept = group;
  return wait_for_peers(state, kept);
}
