// NCCL's calls that end a communicator. Each takes effect at once, and waits at the end of its
// group.
#include "mock/lookalike/journal.h"
#include "mock/lookalike/nccl/communicator.h"

static bool is_busy(ncclComm_t comm) {
  return comm->ready && ((const rh_virtual_communicator *)comm->ready)->queue->first;
}

// NCCL keeps a captured call's resources until its graph is gone. Finalizing waits for that, and so
// does the last of a process's ranks to be destroyed or aborted, on behalf of them all.
static bool awaits_graphs(ncclComm_t comm) {
  if (comm->is_destroyed)
    return comm->siblings && !comm->siblings->undestroyed && comm->siblings->captured_calls;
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

static void journal_ending(rh_lookalike *state, const rh_waiter *waiter) {
  if (awaits_graphs(waiter->object))
    rh_journal_write(state,
                     "note\t%s waits for the graphs that captured calls of the communicator; "
                     "destroy them, and their executables, first",
                     waiter->call);
}

static void journal_abort(const rh_lookalike *state, ncclComm_t comm) {
  rh_journal_write(state, "thunk\t%d\tabort\tclique\tc%u", comm->gpu->ordinal, comm->clique);
}

// Makes its calls end where they are, with their outputs undefined. False if it had none: such an
// abort is left out of the journal, since a scenario's host would come to it early, and end calls
// that had finished here.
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
  if (comm->siblings)
    comm->siblings->has_stopped_rank = true;
  rh_resume_groups(state, true);
  return cut_calls(state, comm);
}

void rh_interrupt_comm(rh_lookalike *state, ncclComm_t comm, const char *call) {
  if (comm->is_stopped || !is_busy(comm))
    return;
  cut_calls(state, comm);
  journal_abort(state, comm);
  rh_block_thread(state, (rh_waiter){call, comm->gpu, comm, .is_over = is_idle});
  ((rh_virtual_communicator *)comm->ready)->is_aborted = comm->is_stopped;
}

// A device's aborts are one group in the scenario too, so that none waits for another's calls.
static void journal_aborts(const rh_lookalike *state, const rh_grouped_call *calls, size_t count) {
  for (size_t first = 0; first < count; first++) {
    if (!calls[first].cuts_calls)
      continue;
    const rh_gpu *gpu = calls[first].comm->gpu;
    size_t earlier = 0;
    size_t own = 0;
    for (size_t i = 0; i < count; i++)
      *(i < first ? &earlier : &own) += calls[i].cuts_calls && calls[i].comm->gpu == gpu;
    if (!earlier && own > 1)
      rh_journal_write(state, "open\t%d\tgroup", gpu->ordinal);
    journal_abort(state, calls[first].comm);
    if (earlier && own == 1)
      rh_journal_write(state, "close\t%d", gpu->ordinal);
  }
}

// An abort frees the communicator's memory, which may wait for the whole GPU. `exec` looks for
// hangs and so takes it that it does, as `check` does; `--backend lookalike` agrees with `run`.
void rh_end_all(rh_lookalike *state, const rh_grouped_call *calls, size_t count, bool blocks) {
  journal_aborts(state, calls, count);
  for (const rh_grouped_call *call = calls; blocks && call < calls + count; call++) {
    if (call->kind != RH_DEFERRED_ENDING && call->kind != RH_DEFERRED_ABORT)
      continue;
    if (call->kind == RH_DEFERRED_ABORT && call->comm->ready && state->journal >= 0)
      rh_gpu_synchronize(state, call->comm->gpu, call->call);
    rh_block_thread(state, (rh_waiter){call->call, call->comm->gpu, call->comm, has_ended,
                                       .journal = journal_ending});
  }
}

static ncclResult_t refuse_ended(rh_lookalike *state) {
  return rh_nccl_leave(state, rh_warn(state, ncclInvalidArgument,
                                      "the communicator has been finalized, revoked or destroyed"));
}

static ncclResult_t leave_deferring(rh_lookalike *state, rh_grouped_call call) {
  rh_defer(state, &call);
  return rh_leave_grouped(state, call.comm, ncclSuccess);
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  if (!comm)
    return ncclSuccess;
  rh_lookalike *state = rh_lookalike_enter();
  if (comm->is_destroyed || comm->is_finalized || comm->is_stopped)
    return refuse_ended(state);
  const ncclResult_t result = rh_check_comm(state, comm);
  if (result != ncclSuccess)
    return rh_leave_grouped(state, comm, result);
  comm->is_finalized = true;
  return leave_deferring(state, (rh_grouped_call){__func__, RH_DEFERRED_ENDING, .comm = comm});
}

ncclResult_t ncclCommRevoke(ncclComm_t comm, int flags) {
  if (!comm || flags)
    return comm ? ncclInvalidArgument : ncclSuccess;
  rh_lookalike *state = rh_lookalike_enter();
  if (comm->is_destroyed || comm->is_finalized || comm->is_stopped)
    return refuse_ended(state);
  return leave_deferring(state, (rh_grouped_call){__func__, RH_DEFERRED_ENDING, comm,
                                                  .cuts_calls = stop(state, comm)});
}

// Its memory stays, so that a later use is an error code and no crash.
static ncclResult_t destroy(rh_grouped_call call) {
  rh_lookalike *state = rh_lookalike_enter();
  ncclComm_t comm = call.comm;
  if (comm->is_destroyed)
    return refuse_ended(state);
  if (call.kind == RH_DEFERRED_ABORT)
    call.cuts_calls = stop(state, comm);
  else if (comm->unpolled_group)
    return rh_nccl_leave(state, rh_check_comm(state, comm));
  comm->is_destroyed = true;
  if (comm->siblings)
    comm->siblings->undestroyed--;
  return leave_deferring(state, call);
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  return comm ? destroy((rh_grouped_call){__func__, RH_DEFERRED_ENDING, .comm = comm})
              : ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  return comm ? destroy((rh_grouped_call){__func__, RH_DEFERRED_ABORT, .comm = comm}) : ncclSuccess;
}
