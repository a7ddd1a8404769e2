// Cuts a group into launches. Calls that share a stream or a communicator, directly or through
// others, become one launch, so that none is queued behind another. The rest are independent
// kernels, as in NCCL.
#include "mock/call.h"

// While a group is being cut, `launch` is a link towards the call that stands for its set.
static rh_call *find_launch(rh_call *call) {
  while (call->launch != call) {
    call->launch = call->launch->launch;
    call = call->launch;
  }
  return call;
}

// `unfinished` holds each call's position meanwhile, so that the earliest stands for the set.
static void join_on(rh_queue *queue, rh_call *call) {
  if (!queue->grouped)
    queue->grouped = call;
  rh_call *a = find_launch(queue->grouped);
  rh_call *b = find_launch(call);
  a->launch = b->launch = a->unfinished < b->unfinished ? a : b;
}

rh_status rh_group_launch(rh_world *world, rh_virtual_host *host) {
  rh_call **calls = host->group.items;
  const size_t count = host->group.count;
  host->group.count = 0;
  for (size_t i = 0; i < count; i++) {
    calls[i]->unfinished = (uint32_t)i;
    join_on(&calls[i]->stream->queue, calls[i]);
    join_on(&calls[i]->communicator->queue, calls[i]);
  }
  for (size_t i = count; i-- > 0;) {
    rh_call *call = calls[i];
    call->stream->queue.grouped = call->communicator->queue.grouped = NULL;
    call->unfinished = 0;
    call->launch = find_launch(call);
    if (call->launch != call) {
      call->sibling = call->launch->sibling;
      call->launch->sibling = call;
    }
  }
  for (size_t i = 0; i < count; i++)
    if (calls[i]->launch == calls[i])
      RH_TRY(rh_launch_enqueue(world, calls[i]));
  return RH_OK;
}
