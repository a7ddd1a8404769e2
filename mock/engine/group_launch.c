// Cuts a group into launches. Calls that share a stream or a communicator, directly or through
// others, become one launch, so that none is queued behind another. The rest are independent
// kernels, as in NCCL.
#include "mock/engine/call.h"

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

static RH_COLD rh_status cut(rh_engine *engine, rh_call *first) {
  rh_call *reversed = NULL;
  uint32_t position = 0;
  for (rh_call *call = first; call; call = call->sibling) {
    call->unfinished = position++;
    join_on(&call->stream->queue, call);
    join_on(call->communicator->queue, call);
    call->source = reversed;
    reversed = call;
  }
  for (rh_call *call = reversed; call; call = call->source)
    call->sibling = NULL;
  // From the last call back, each goes to the front of its launch, or of the list of launches.
  rh_call *launches = NULL;
  for (rh_call *call = reversed, *earlier; call; call = earlier) {
    rh_call *launch = call->launch = find_launch(call);
    earlier = call->source;
    call->stream->queue.grouped = call->communicator->queue->grouped = NULL;
    call->source = launch == call ? launches : NULL;
    if (launch == call) {
      launches = call;
    } else {
      call->sibling = launch->sibling;
      launch->sibling = call;
    }
  }
  for (rh_call *launch = launches, *later; launch; launch = later) {
    later = launch->source;
    launch->source = NULL;
    launch->is_watched = engine->state.finds_races; // it orders its streams, whatever it touches
    RH_TRY(rh_launch_enqueue(engine, launch));
  }
  return RH_OK;
}

rh_status rh_group_launch(rh_engine *engine, rh_virtual_host *host) {
  rh_call *first = host->group;
  host->group = NULL;
  host->group_end = NULL;
  if (!first)
    return RH_OK;
  for (rh_call *call = first->sibling; call; call = call->sibling) {
    if (call->stream != first->stream)
      return cut(engine, first);
    call->launch = first;
  }
  return rh_launch_enqueue(engine, first);
}
