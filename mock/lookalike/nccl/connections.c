// NCCL connects ranks in the first call that needs it. That call's group is not launched, and its
// thread does not return, until the other ranks have made theirs.
#include <stdlib.h>
#include <string.h>

#include "mock/lookalike/journal.h"
#include "mock/lookalike/nccl/communicator.h"
#include "runtime/thunks/classes.h"

typedef struct connection {
  int missing;      // ranks that have yet to come
  bool has_come[2]; // of a connection for messages: the receiver, and the sender
} connection;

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
  RH_VECTOR(const connection *) awaited;
  rh_grouped_call *calls;
  size_t count;
  bool blocks; // if not, it frees itself
  bool is_over;
  bool is_told; // in the journal, as one that hangs
  ncclResult_t result;
  struct rh_waiting_group *next;
} waiting_group;

static connection *find(rh_lookalike *state, ncclComm_t comm, purpose use, uint64_t number) {
  const rh_key key = rh_key_of(comm->siblings, number * PURPOSE_COUNT + use);
  connection *found = rh_map_get(&state->connections, key);
  if (found)
    return found;
  RH_CHECK_OR_EXIT(state, RH_ENSURE(&state->connections, &state->arena, key, found));
  found->missing = use == FOR_MESSAGES ? 2 : comm->count;
  return found;
}

static const connection *come(connection *c, bool *has_come) {
  c->missing -= !*has_come;
  *has_come = true;
  return c;
}

static const connection *connect_peers(rh_lookalike *state, const rh_grouped_call *call) {
  ncclComm_t comm = call->comm;
  if (comm->has_all_peers)
    return NULL;
  if (call->operation.kind == RH_THUNK_ALL_TO_ALL) {
    const bool is_connected = comm->peer_connections == 2 * (uint32_t)(comm->count - 1);
    const connection *c = come(find(state, comm, FOR_ALL_TO_ALL, 0), &comm->has_all_peers);
    return is_connected ? NULL : c;
  }
  const int peer = call->operation.peer.value;
  if (peer == comm->rank)
    return NULL;
  const bool sends = call->operation.kind == RH_THUNK_SEND;
  const uint64_t sender = (uint64_t)(sends ? comm->rank : peer);
  const uint64_t receiver = (uint64_t)(sends ? peer : comm->rank);
  connection *c = find(state, comm, FOR_MESSAGES, sender * (uint64_t)comm->count + receiver);
  comm->peer_connections += !c->has_come[sends];
  return come(c, &c->has_come[sends]);
}

// Brings the call's rank to the connection that it needs, if it needs one.
static const connection *connect_call(rh_lookalike *state, const rh_grouped_call *call) {
  ncclComm_t comm = call->comm;
  if (call->kind == RH_DEFERRED_WINDOW)
    return come(find(state, comm, FOR_WINDOW, comm->windows++), &(bool){false});
  if (!rh_is_communication(call))
    return NULL;
  const bool is_pairwise =
      rh_is_message(call->operation.kind) || call->operation.kind == RH_THUNK_ALL_TO_ALL;
  const connection *c = is_pairwise ? connect_peers(state, call)
                        : comm->has_rings
                            ? NULL
                            : come(find(state, comm, FOR_COLLECTIVES, 0), &comm->has_rings);
  if ((c && call->stream->capture) || comm->gpu->connecting_calls)
    rh_journal_connected(state);
  return c;
}

static bool needs_peers(const rh_grouped_call *call) {
  return rh_is_communication(call) || call->kind == RH_DEFERRED_WINDOW;
}

static void free_group(waiting_group *group) {
  rh_arena_free(&group->arena);
  free(group);
}

static bool is_connected(waiting_group *group) {
  while (group->awaited.count && !group->awaited.items[group->awaited.count - 1]->missing)
    group->awaited.count--;
  return group->awaited.count == 0;
}

// A rank that aborts closes its sockets, which fails its peers' connecting as well as its own.
static ncclResult_t find_abort(const waiting_group *group) {
  for (const rh_grouped_call *call = group->calls; call < group->calls + group->count; call++)
    if (needs_peers(call) && call->comm->siblings->has_stopped_rank)
      return call->comm->is_stopped ? ncclInternalError : ncclRemoteError;
  return ncclSuccess;
}

static void conclude(rh_lookalike *state, waiting_group *group) {
  for (size_t i = 0; i < group->count; i++) {
    if (needs_peers(&group->calls[i])) {
      group->calls[i].comm->waiting_calls--;
      group->calls[i].comm->gpu->connecting_calls--;
    }
  }
  group->result = is_connected(group)
                      ? rh_launch_all(state, group->calls, group->count)
                      : rh_warn(state, find_abort(group),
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
      conclude(state, group);
    } else {
      link = &group->next;
    }
  }
}

// In the scenario the calls are enqueued, and wait for the same ranks. A barrier plays a window.
static void journal_group(rh_lookalike *state, waiting_group *group) {
  if (group->is_over || group->is_told)
    return;
  group->is_told = true;
  const rh_grouped_call *calls = group->calls;
  for (size_t i = 0; i < group->count; i++) {
    if (calls[i].kind == RH_DEFERRED_WINDOW)
      rh_journal_write(state, "thunk\t%d\tbarrier\tname\t%s\tclique\tc%u",
                       calls[i].comm->gpu->ordinal, calls[i].call, calls[i].comm->clique);
    bool is_first = rh_is_communication(&calls[i]);
    for (size_t k = i; is_first && k-- > 0;)
      is_first = !rh_is_communication(&calls[k]) || calls[k].comm->gpu != calls[i].comm->gpu;
    if (is_first)
      rh_journal_calls(state, calls[i].comm->gpu, calls + i, group->count - i);
  }
  if (!state->has_told_of_connections)
    rh_journal_write(state, "note\tNCCL connects ranks in their first call, which does not return "
                            "until the peers have made theirs");
  state->has_told_of_connections = true;
}

void rh_journal_connections(rh_lookalike *state, ncclComm_t comm) {
  for (waiting_group *group = state->waiting_groups; comm->waiting_calls && group;
       group = group->next)
    journal_group(state, group);
}

static bool is_over(const rh_waiter *waiter) {
  return ((const waiting_group *)waiter->object)->is_over;
}

static void journal_wait(rh_lookalike *state, const rh_waiter *waiter) {
  journal_group(state, waiter->object);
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
    rh_journal_connected(state);
  if (find_abort(group) != ncclSuccess)
    rh_resume_groups(state, true);
  if (!blocks || !first)
    return ncclSuccess;
  rh_block_thread(
      state, (rh_waiter){first->call, first->comm->gpu, group, is_over, .journal = journal_wait});
  const ncclResult_t result = group->result;
  free_group(group);
  return result;
}

ncclResult_t rh_connect_all(rh_lookalike *state, rh_grouped_call *calls, size_t count,
                            bool blocks) {
  waiting_group group = {.count = count, .blocks = blocks};
  bool has_completed_one = false;
  for (size_t i = 0; i < count; i++) {
    const connection *c = connect_call(state, &calls[i]);
    has_completed_one |= c && !c->missing;
    if (c && c->missing)
      RH_CHECK_OR_EXIT(state, RH_PUSH(&group.arena, group.awaited, c));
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
