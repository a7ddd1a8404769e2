#include "import/torch_profiler/kineto/events.h"

typedef struct event_pool {
  RH_VECTOR(uint32_t) free;
  uint32_t count;
} event_pool;

rh_status rh_timeline_allocate_events(rh_arena *scratch, rh_profile_rank *rank) {
  rh_profile_op *ops = rank->ops;
  uint32_t *open_waits; // for the event that each op's stream records before it
  event_pool *pools;    // by stream
  RH_TRY(RH_NEW(scratch, open_waits, rank->op_count));
  RH_TRY(RH_NEW(scratch, pools, rank->stream_count));
  for (uint32_t i = 0; i < rank->op_count; i++)
    for (const rh_stream_edge *wait = ops[i].timing.waits;
         ops[i].timing.wait_count && wait < ops[i].timing.waits + ops[i].timing.wait_count; wait++)
      if (ops[wait->op].next < i)
        open_waits[ops[wait->op].next]++;
  for (uint32_t i = 0; i < rank->op_count; i++) {
    if (open_waits[i]) {
      event_pool *pool = &pools[ops[i].stream];
      ops[i].event = pool->free.count ? pool->free.items[--pool->free.count] : pool->count++;
    }
    for (uint32_t w = 0; w < ops[i].timing.wait_count; w++) {
      const uint32_t follower = ops[ops[i].timing.waits[w].op].next;
      if (follower >= i)
        continue;
      ops[i].timing.waits[w].event = ops[follower].event;
      if (--open_waits[follower] == 0)
        RH_TRY(RH_PUSH(scratch, pools[ops[follower].stream].free, ops[follower].event));
    }
  }
  return RH_OK;
}
