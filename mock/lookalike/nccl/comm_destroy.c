// NCCL's calls that end a communicator. Each takes effect at once, and waits at the end of its
// group.
#include "mock/lookalike/nccl/communicator.h"

static bool is_busy(ncclComm_t comm) {
  return comm->ready && ((const rh_virtual_communicator *)comm->ready)->queue->first;
}

// NCCL keeps a captured call's resources until its graph is gone. Finalizing waits for that, and so
// does the last of a process's ranks to be destroyed or aborted, on behalf of them all.
static bool awaits_graphs(ncclComm_t comm) {
  if (comm->is_destroyed)
    return comm->local && !comm->local->undestroyed && comm->local->captured_calls;
  return comm->is_finalized && comm->captured_calls;
}

bool rh_is_ending(ncclComm_t comm) {
  return (comm->is_finalized || comm->is_stopped || comm->is_destroyed) &&
         (is_busy(comm) || awaits_graphs(comm));
}

static bool has_ended(const rh_waiter *waiter) {
  return !rh_is_ending(waiter->object);
}

static bool is_idle(const rh_waiter *waiter) {
  return !is_busy(waiter->object);
}

// No scenario can wait for a graph to be destroyed, so a sync of an idle stream stands for that.
static void record_wait_for_graphs(rh_lookalike *state, const rh_waiter *waiter) {
  ncclComm_t comm = waiter->object;
  rh_recorder_note(state,
                   "%s waits for the graphs that captured calls of the communicator; destroy them, "
                   "and their executables, first",
                   waiter->call);
  rh_device_set owners = {0};
  for (int rank = 0; rank < comm->count; rank++) {
    ncclComm_t owner = comm->shared->ranks[rank];
    if (owner->captured_calls && (comm->is_destroyed ? owner->local == comm->local : owner == comm))
      RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, owners, (rh_device_id){owner->gpu->ordinal}));
  }
  const rh_site site = rh_recorder_add_host_wait(
      state, rh_plain_event(RH_THUNK_SYNC, comm->gpu->ordinal, RH_EVENTS_STREAM), waiter->call,
      waiter->since, false);
  rh_diagnosis_await_devices(state, comm->gpu, (rh_blocked_on){RH_WAIT_PROGRAM, .site = site},
                             &owners);
}

// In the scenario the wait for the communicator's calls is a sync of the stream of the latest. One
// that has ended is left out if that stream has had other work since, or was waited for anyway.
void rh_record_ending(rh_lookalike *state, const rh_waiter *waiter) {
  ncclComm_t comm = waiter->object;
  cudaStream_t stream = comm->latest_stream;
  if (!is_busy(comm) && awaits_graphs(comm)) {
    record_wait_for_graphs(state, waiter);
    return;
  }
  if (!stream ||
      (!is_busy(comm) && (stream->queue->queue.first || stream->work != comm->latest_work ||
                          stream->work_known_to_hosts == stream->work)))
    return;
  const rh_site site = rh_recorder_add_host_wait(state, rh_stream_event(stream, RH_THUNK_SYNC),
                                                 waiter->call, waiter->since, !is_busy(comm));
  rh_fence *fence = rh_stream_fence(state, stream);
  rh_diagnosis_await_fences(state, comm->gpu, site, &fence, 1);
  rh_fence_release(state->engine, fence);
}

static void record_abort(rh_lookalike *state, ncclComm_t comm, bool joins_group) {
  rh_recorded_event event = rh_comm_event(comm, RH_THUNK_ABORT, comm->clique);
  event.flags = joins_group ? RH_JOINS_GROUP : 0;
  rh_recorder_add_host_wait(state, event, NULL, rh_lookalike_time(state), true);
}

// Aborts the communicator's calls, whose outputs become undefined. Returns false if it had none:
// such an abort is left out of the recording, since a scenario's host would come to it early, and
// end calls that had finished here.
static bool cut_calls(rh_lookalike *state, ncclComm_t comm) {
  const bool had_calls = is_busy(comm);
  if (comm->ready)
    RH_CHECK_OR_EXIT(state, rh_communicator_abort(comm->ready));
  return had_calls;
}

static bool stop(rh_lookalike *state, ncclComm_t comm) {
  if (comm->is_stopped)
    return false;
  comm->is_stopped = true;
  if (comm->shared)
    comm->shared->has_stopped_rank = true;
  rh_resume_groups(state, true);
  return cut_calls(state, comm);
}

void rh_interrupt_comm(rh_lookalike *state, ncclComm_t comm, const char *call) {
  if (comm->is_stopped || !is_busy(comm))
    return;
  cut_calls(state, comm);
  record_abort(state, comm, false);
  rh_block_thread(state, (rh_waiter){call, comm->gpu, comm, .is_over = is_idle});
  rh_hosts_learn(state, comm->ready);
  ((rh_virtual_communicator *)comm->ready)->is_aborted = comm->is_stopped;
}

// A device's aborts are one group in the scenario too, so that none waits for another's calls.
static void record_aborts(rh_lookalike *state, const rh_grouped_call *calls, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!calls[i].cuts_calls)
      continue;
    bool follows_another = false;
    for (size_t k = 0; k < i; k++)
      follows_another |= calls[k].cuts_calls && calls[k].comm->gpu == calls[i].comm->gpu;
    record_abort(state, calls[i].comm, follows_another);
  }
}

// An abort frees the communicator's memory, which may wait for the whole GPU. `exec` looks for
// hangs and so assumes that it does, as `check` does; `--backend lookalike` agrees with `run`.
void rh_end_all(rh_lookalike *state, const rh_grouped_call *calls, size_t count, bool blocks) {
  record_aborts(state, calls, count);
  for (const rh_grouped_call *call = calls; blocks && call < calls + count; call++) {
    if (call->kind != RH_GROUPED_ENDING && call->kind != RH_GROUPED_ABORT)
      continue;
    if (call->kind == RH_GROUPED_ABORT && call->comm->ready && rh_recorder_is_on(state))
      rh_gpu_synchronize(state, call->comm->gpu, call->call);
    rh_block_thread(state, (rh_waiter){call->call, call->comm->gpu, call->comm, has_ended,
                                       .record = rh_record_ending});
    if (call->comm->ready)
      rh_hosts_learn(state, call->comm->ready);
  }
}

static ncclResult_t refuse_ended(rh_lookalike *state) {
  return rh_nccl_leave(state, rh_warn(ncclInvalidArgument,
                                      "the communicator has been finalized, revoked or destroyed"));
}

static ncclResult_t leave_with_call(rh_lookalike *state, rh_grouped_call call) {
  rh_group_add(state, &call);
  return rh_leave_grouped(state, call.comm, ncclSuccess);
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  if (!comm)
    return ncclSuccess;
  rh_lookalike *state = rh_lookalike_state();
  if (comm->is_destroyed || comm->is_finalized || comm->is_stopped)
    return refuse_ended(state);
  const ncclResult_t result = rh_check_comm(state, comm);
  if (result != ncclSuccess)
    return rh_leave_grouped(state, comm, result);
  comm->is_finalized = true;
  return leave_with_call(state, (rh_grouped_call){__func__, RH_GROUPED_ENDING, .comm = comm});
}

ncclResult_t ncclCommRevoke(ncclComm_t comm, int flags) {
  if (!comm || flags)
    return comm ? ncclInvalidArgument : ncclSuccess;
  rh_lookalike *state = rh_lookalike_state();
  if (comm->is_destroyed || comm->is_finalized || comm->is_stopped)
    return refuse_ended(state);
  return leave_with_call(
      state, (rh_grouped_call){__func__, RH_GROUPED_ENDING, comm, .cuts_calls = stop(state, comm)});
}

// The communicator's memory is kept, so that a later use is an error code and no crash.
static ncclResult_t destroy(rh_grouped_call call) {
  rh_lookalike *state = rh_lookalike_state();
  ncclComm_t comm = call.comm;
  if (comm->is_destroyed)
    return refuse_ended(state);
  if (call.kind == RH_GROUPED_ABORT)
    call.cuts_calls = stop(state, comm);
  else if (comm->unpolled_group)
    return rh_nccl_leave(state, rh_check_comm(state, comm));
  comm->is_destroyed = true;
  if (comm->local)
    comm->local->undestroyed--;
  return leave_with_call(state, call);
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  return comm ? destroy((rh_grouped_call){__func__, RH_GROUPED_ENDING, .comm = comm}) : ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  return comm ? destroy((rh_grouped_call){__func__, RH_GROUPED_ABORT, .comm = comm}) : ncclSuccess;
}
