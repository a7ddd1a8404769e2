// A clique's devices in the order in which NCCL joins them: node by node, as their first ranks
// come.
#ifndef RH_SIM_NETWORK_RING_ORDER_H
#define RH_SIM_NETWORK_RING_ORDER_H

#include "sim/device_state.h"

// Members that stand together.
typedef struct rh_member_range {
  uint32_t first;
  uint32_t count;
} rh_member_range;

typedef struct rh_member {
  rh_sim_device *sim_device;
  rh_member_range domain;
  uint32_t order[3]; // the first rank of its domain, that of its node, and its own
  uint32_t in_pod;   // how many members can be reached without the spine
  float nic_part;    // of what its domain exchanges with others, which is spread evenly over NICs
} rh_member;

typedef struct rh_ring_order {
  rh_layout layout;
  rh_member *members;
} rh_ring_order;

// Works it out once for each list.
rh_status rh_ring_order_find(rh_engine *engine, const rh_device_list *devices,
                             const rh_ring_order **placement);

#endif
