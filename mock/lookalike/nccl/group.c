// NCCL's groups: one for each thread, nested, and carried out by the outermost end.
#include "lookalike/nccl/communicator.h"

static _Thread_local struct {
  int depth;
  ncclResult_t error;
  RH_VECTOR(rh_deferred) calls;
} group;

ncclResult_t rh_warn(rh_lookalike *state, ncclResult_t result, const char *reason) {
  state->last_warning = rh_phrase_of("%s", reason);
  return result;
}

void rh_defer(rh_lookalike *state, const rh_deferred *deferred) {
  RH_INSIST(state, RH_PUSH(&state->arena, group.calls, *deferred));
}

// A call that failed in the group fails its end too, and none of its work is done.
static ncclResult_t carry_out(rh_lookalike *state) {
  const size_t count = group.calls.count;
  ncclResult_t result = group.error;
  group.calls.count = 0;
  group.error = ncclSuccess;
  if (result == ncclSuccess)
    result = rh_join_all(state, group.calls.items, count);
  if (result != ncclSuccess && result != ncclInProgress)
    return result;
  const ncclResult_t launched = rh_launch_all(state, group.calls.items, count);
  return launched == ncclSuccess ? result : launched;
}

ncclResult_t rh_leave_grouped(rh_lookalike *state, ncclComm_t comm, ncclResult_t result) {
  if (result != ncclSuccess && comm && comm->is_nonblocking && comm->ready)
    comm->error = result;
  if (group.error == ncclSuccess)
    group.error = result;
  return rh_nccl_leave(state, group.depth ? result : carry_out(state));
}

ncclResult_t ncclGroupStart(void) {
  group.depth++;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void) {
  rh_lookalike *state = rh_lookalike_enter();
  if (group.depth == 0)
    return rh_nccl_leave(state, rh_warn(state, ncclInvalidUsage, "ncclGroupEnd: no group is open"));
  group.depth--;
  return rh_leave_grouped(state, NULL, ncclSuccess);
}
