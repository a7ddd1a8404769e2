#include "sim/network/flow_heap.h"

static void put(rh_flow **heap, size_t at, rh_flow *flow) {
  heap[at] = flow;
  flow->heap_position = (uint32_t)at + 1;
}

static void sift(rh_flow **heap, size_t count, size_t at, rh_flow *flow) {
  for (; at > 0 && flow->wire_end < heap[(at - 1) / 2]->wire_end; at = (at - 1) / 2)
    put(heap, at, heap[(at - 1) / 2]);
  for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
    child += child + 1 < count && heap[child + 1]->wire_end < heap[child]->wire_end;
    if (heap[child]->wire_end >= flow->wire_end)
      break;
    put(heap, at, heap[child]);
  }
  put(heap, at, flow);
}

rh_status rh_flow_heap_place(rh_network *network, rh_flow *flow) {
  if (!flow->heap_position) {
    RH_TRY(RH_PUSH(&network->engine->state.arena, network->slowed, flow));
    flow->heap_position = (uint32_t)network->slowed.count;
  }
  sift(network->slowed.items, network->slowed.count, flow->heap_position - 1, flow);
  return RH_OK;
}

void rh_flow_heap_remove_first(rh_network *network) {
  rh_flow **heap = network->slowed.items;
  heap[0]->heap_position = 0;
  if (--network->slowed.count)
    sift(heap, network->slowed.count, 0, heap[network->slowed.count]);
}
