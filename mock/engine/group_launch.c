// Splits a group into launches. Calls that share a stream or a communicator, directly or through
// others, become one launch, so that none is queued behind another. The rest are independent
// kernels, as in NCCL.
#include "mock/engine/call.h"

// A node of a union-find forest over the group's calls. Each root is the earliest call of its set.
typedef struct rh_group_member {
  rh_call *call;
  uint32_t parent;
  rh_call *last; // of a root's launch so far
} member;

static uint32_t find_root(member *members, uint32_t position) {
  while (members[position].parent != position)
    position = members[position].parent = members[members[position].parent].parent;
  return position;
}

static void join_on(rh_queue *queue, member *members, uint32_t position) {
  if (!queue->first_in_group)
    queue->first_in_group = position + 1;
  const uint32_t a = find_root(members, queue->first_in_group - 1);
  const uint32_t b = find_root(members, position);
  members[RH_MAX_OF(a, b)].parent = RH_MIN_OF(a, b);
}

static RH_COLD rh_status split(rh_engine *engine, rh_call *first) {
  rh_engine_state *state = &engine->state;
  uint32_t count = 0;
  state->group.count = 0;
  for (rh_call *call = first; call; call = call->sibling)
    RH_TRY(RH_PUSH(&state->arena, state->group, (member){call, count++, call}));
  member *members = state->group.items;
  for (uint32_t i = 0; i < count; i++) {
    join_on(&members[i].call->stream->queue, members, i);
    join_on(members[i].call->communicator->queue, members, i);
  }
  for (uint32_t i = 0; i < count; i++) {
    rh_call *call = members[i].call;
    member *root = &members[find_root(members, i)];
    call->stream->queue.first_in_group = call->communicator->queue->first_in_group = 0;
    call->launch = root->call;
    root->last->sibling = call;
    root->last = call;
    call->sibling = NULL;
  }
  for (uint32_t i = 0; i < count; i++) {
    if (members[i].parent != i)
      continue;
    // Such a launch orders its streams, whatever memory it touches.
    members[i].call->is_watched = state->watches_groups;
    RH_TRY(rh_launch_enqueue(engine, members[i].call));
  }
  return RH_OK;
}

rh_status rh_group_end(rh_virtual_host *host) {
  rh_call *first = host->group;
  host->group = NULL;
  host->group_end = NULL;
  if (!first)
    return RH_OK;
  for (rh_call *call = first->sibling; call; call = call->sibling) {
    if (call->stream != first->stream)
      return split(host->engine, first);
    call->launch = first;
  }
  return rh_launch_enqueue(host->engine, first);
}
