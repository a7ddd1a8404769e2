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
  rh_sim_device *sim_device;
  rh_member_range domain;
  uint32_t sort_key[3]; // the lowest rank of its domain, that of its node, and its own rank
  uint32_t in_pod;      // how many members can be reached without the spine
  float nic_share;      // its share of the domain's network traffic, which the NICs split evenly
} rh_ring_member;

typedef struct rh_ring_order {
  rh_layout layout;
  rh_ring_member *members;
} rh_ring_order;

// The order is computed once for each list, and cached.
rh_status rh_ring_order_find(rh_engine *engine, const rh_device_list *devices,
                             const rh_ring_order **order);

#endif
