// A clique's devices in the order of NCCL's rings: grouped by NVLink domain and by node, with the
// groups ordered by their lowest rank.
#ifndef RH_SIM_MODEL_RING_ORDER_H
#define RH_SIM_MODEL_RING_ORDER_H

#include "sim/model/simulation.h"

// Consecutive members.
typedef struct rh_member_range {
  uint32_t first;
  uint32_t count;
} rh_member_range;

typedef struct rh_ring_member {
  rh_sim_device *sim_device; // only rh_ring_order_find sets it
  rh_position position;
  rh_member_range domain;
  uint32_t rank;
  uint32_t sort_key[2]; // the lowest rank of its domain, and that of its node
  uint32_t in_pod;      // how many members can be reached without the spine
  float nic_share;      // its share of the domain's network traffic, which the NICs split evenly
} rh_ring_member;

typedef struct rh_ring_order {
  rh_layout layout;
  rh_ring_member *members;
} rh_ring_order;

// A rooted call's ring is open: nothing enters `first`, and nothing leaves `last`.
typedef struct rh_ring_ends {
  const rh_ring_member *first;
  const rh_ring_member *last;
} rh_ring_ends;

// `members` has room for the devices.
void rh_ring_order_fill(rh_ring_order *order, const rh_machine *machine,
                        const rh_device_list *devices);

// Both are NULL if `root` is negative.
rh_ring_ends rh_ring_ends_of(const rh_ring_order *order, rh_thunk_kind kind, int32_t root);

// Returns the member at the same position in the next domain.
static inline const rh_ring_member *rh_ring_successor(const rh_ring_order *order, uint32_t index) {
  const rh_member_range own = order->members[index].domain;
  const rh_member_range next = order->members[(own.first + own.count) % order->layout.ranks].domain;
  return &order->members[next.first + (index - own.first) % next.count];
}

// The order is computed once for each list, and cached.
rh_status rh_ring_order_find(rh_engine *engine, const rh_device_list *devices,
                             const rh_ring_order **order);

#endif
