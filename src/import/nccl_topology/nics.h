// Gives each GPU of a node its NICs as NCCL does: the fastest that it reaches, and of those the
// nearest.
#ifndef RH_IMPORT_NCCL_TOPOLOGY_NICS_H
#define RH_IMPORT_NCCL_TOPOLOGY_NICS_H

#include "import/nccl_topology/node.h"

typedef struct rh_nic_choice {
  rh_pci_devices used; // in the order of their GPUs; none if the node has no NIC
  uint32_t *of_gpu;    // the place in `used` of each GPU's first
  bool shares_switch;  // some GPU reaches its NIC without a CPU
} rh_nic_choice;

rh_status rh_choose_nics(rh_arena *arena, const rh_topology_node *node, rh_nic_choice *choice);

// The lesser of its ports' speed and its link's. INFINITY if the file gives neither.
double rh_card_rate(const rh_pci_device *nic);

#endif
