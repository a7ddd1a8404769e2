// NCCL's groups: each thread has its own. They nest, and the outermost end runs the calls.
#include "mock/lookalike/nccl/communicator.h"
#include "runtime/thunks/classes.h"

static _Thread_local struct {
  int depth;
  ncclResult_t error;
  RH_VECTOR(rh_grouped_call) calls;
} group;

ncclResult_t rh_warn_process(rh_client_process *process, ncclResult_t result, const char *reason) {
  process->last_warning = rh_format("%s", reason);
  return result;
}

ncclResult_t rh_warn_of_misuse(rh_lookalike *state, ncclResult_t result, const char *reason) {
  rh_lookalike_misuse(state, "%s", reason);
  return rh_warn(result, reason);
}

void rh_group_add(rh_lookalike *state, const rh_grouped_call *call) {
  RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, group.calls, *call));
  group.calls.items[group.calls.count - 1].origin = state->origin;
}

// Returns the communicator that the program polls for the call. It is NULL for communication that
// is launched, and for a collective of one rank, which is a plain copy.
static ncclComm_t subject_of(const rh_grouped_call *call) {
  if (rh_is_communication(call) && call->comm->count == 1 && !rh_is_message(call->operation.kind))
    return NULL;
  return call->parent ? call->parent : call->comm;
}

// The last communicator decides, but a destroy or an abort always blocks. NCCL refuses a mixture
// only among calls that move no data.
static ncclResult_t find_mode(size_t count, bool *blocks) {
  bool has_mode[2] = {false};
  bool destroys = false;
  *blocks = true;
  for (const rh_grouped_call *call = group.calls.items; call < group.calls.items + count; call++) {
    ncclComm_t comm = subject_of(call);
    if (!comm)
      continue;
    destroys |= comm->is_destroyed;
    *blocks = destroys || !comm->is_nonblocking;
    has_mode[*blocks] |= call->kind != RH_GROUPED_COMMUNICATION && !comm->is_destroyed;
  }
  return has_mode[0] && has_mode[1]
             ? rh_warn(ncclInvalidArgument, "a group mixes blocking and nonblocking communicators")
             : ncclSuccess;
}

static void forget_group(ncclComm_t comm) {
  for (; comm->unpolled_group; comm = comm->next_in_group)
    comm->unpolled_group = 0;
}

// NCCL hands a nonblocking group to a thread, so only a poll tells the program that it is done.
static ncclComm_t demand_poll(rh_lookalike *state, const rh_grouped_call *calls, size_t count) {
  const uint64_t number = ++state->nonblocking_groups;
  ncclComm_t first = NULL;
  for (const rh_grouped_call *call = calls; call < calls + count; call++) {
    ncclComm_t comm = subject_of(call);
    if (comm && comm->unpolled_group != number) {
      forget_group(comm);
      first = first ? first : comm;
      comm->next_in_group = comm == first ? comm : first->next_in_group;
      first->next_in_group = comm;
      comm->unpolled_group = number;
    }
    if (comm && call->stream) {
      call->stream->unpolled_group = &comm->unpolled_group;
      call->stream->group = number;
      call->stream->thread = pthread_self();
    }
  }
  return first;
}

static ncclResult_t run_group(rh_lookalike *state, rh_grouped_call *calls, size_t count) {
  bool blocks;
  ncclResult_t result = find_mode(count, &blocks);
  if (result != ncclSuccess)
    return result;
  result = rh_check_calls(state, calls, count);
  ncclComm_t polled = blocks ? NULL : demand_poll(state, calls, count);
  if (result == ncclSuccess)
    result = rh_join_all(state, calls, count, blocks);
  if (result == ncclSuccess)
    result = rh_connect_all(state, calls, count, blocks);
  rh_end_all(state, calls, count, blocks);
  if (!polled)
    return result;
  for (ncclComm_t comm = polled; result != ncclSuccess && comm->error == ncclSuccess;
       comm = comm->next_in_group)
    comm->error = result;
  return ncclInProgress;
}

// A call that failed in the group fails its end too, and none of its work is done.
static ncclResult_t end_group(rh_lookalike *state) {
  const size_t count = group.calls.count;
  const ncclResult_t result = group.error;
  group.calls.count = 0;
  group.error = ncclSuccess;
  return result == ncclSuccess && count ? run_group(state, group.calls.items, count) : result;
}

ncclResult_t rh_leave_grouped(rh_lookalike *state, ncclComm_t comm, ncclResult_t result) {
  // The end of a group that is under way would overwrite the error.
  if (result != ncclSuccess && comm && comm->is_nonblocking && !comm->unpolled_group)
    comm->error = result;
  if (group.error == ncclSuccess)
    group.error = result;
  return rh_nccl_leave(state, group.depth ? result : end_group(state));
}

static bool is_under_way(ncclComm_t comm) {
  return comm->error == ncclSuccess && !comm->is_destroyed &&
         (!comm->ready || comm->unfinished_splits || comm->waiting_calls || rh_is_ending(comm));
}

static void record_poll(rh_lookalike *state, const rh_waiter *waiter) {
  rh_record_rendezvous(state, waiter);
  rh_record_connections(state, waiter);
  if (rh_is_ending(waiter->object))
    rh_record_ending(state, waiter);
}

// The poll that sees a finalize or a revoke end tells the host that the calls before it are over.
static void finish_group(rh_lookalike *state, ncclComm_t comm) {
  for (; comm->unpolled_group; comm = comm->next_in_group) {
    comm->unpolled_group = 0;
    if (comm->ready && (comm->is_finalized || comm->is_stopped) && !rh_is_ending(comm))
      rh_hosts_learn(state, comm->ready);
  }
}

// A group ends for all its communicators at once.
ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *error) {
  rh_lookalike *state = rh_lookalike_state();
  if (!comm || comm->is_destroyed || !error)
    return rh_nccl_leave(state, ncclInvalidArgument);
  ncclComm_t late = comm->unpolled_group && is_under_way(comm) ? comm : NULL;
  for (ncclComm_t other = comm->next_in_group; comm->unpolled_group && !late && other != comm;
       other = other->next_in_group)
    late = is_under_way(other) ? other : NULL;
  *error = late && comm->error == ncclSuccess ? ncclInProgress : comm->error;
  if (late && *error == ncclInProgress)
    rh_note_poll(state, (rh_waiter){__func__, late->gpu, late, .record = record_poll});
  else
    finish_group(state, comm);
  return ncclSuccess;
}

ncclResult_t ncclGroupStart(void) {
  group.depth++;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void) {
  rh_lookalike *state = rh_lookalike_state();
  if (group.depth == 0)
    return rh_nccl_leave(state, rh_warn(ncclInvalidUsage, "ncclGroupEnd: no group is open"));
  group.depth--;
  return rh_leave_grouped(state, NULL, ncclSuccess);
}
