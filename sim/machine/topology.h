// Where a device sits in a machine, and the links that lead away from it.
#ifndef RH_SIM_MACHINE_TOPOLOGY_H
#define RH_SIM_MACHINE_TOPOLOGY_H

#include "base/text.h"
#include "rehearse/sim.h"

typedef struct rh_position {
  uint32_t node;
  uint32_t domain; // the GPUs of one reach each other over NVLink
  uint32_t nic;    // among its node's
  uint32_t pod;    // the nodes of one reach each other without the spine
  uint32_t leaf;   // the switch of its NIC
} rh_position;

typedef enum rh_link_kind {
  RH_LINK_NVLINK, // a GPU's port
  RH_LINK_NIC,
  RH_LINK_LEAF, // all that joins a leaf switch to the spine
} rh_link_kind;

// Both directions of a link.
typedef struct rh_link_id {
  rh_link_kind kind;
  uint32_t number; // of the device, node or leaf
  uint32_t nic;
} rh_link_id;

typedef struct rh_link_override {
  rh_link_id id;
  double factor;    // 2 is twice as slow; 0 if `bandwidth` is given instead
  double bandwidth; // in place of the machine's figure
} rh_link_override;

// The parts of a machine that are lists.
typedef struct rh_link_overrides {
  RH_VECTOR(uint32_t) nic_of_gpu; // if empty, neighbouring GPUs share evenly
  RH_VECTOR(rh_link_override) odd_links;
} rh_link_overrides;

// Lists that name NICs or links fix the shape of a node.
static inline bool rh_is_wired(const rh_link_overrides *wiring) {
  return wiring->nic_of_gpu.count || wiring->odd_links.count;
}

// How a clique lies on the machine.
typedef struct rh_layout {
  uint32_t ranks;
  uint32_t nodes;
  uint32_t domains;
  uint32_t fewest; // ranks in one domain
  uint32_t most;
  uint32_t nics; // the fewest that the ranks of one domain have between them
} rh_layout;

rh_position rh_position_of(const rh_machine *machine, rh_device_id device);

// With NULL for `devices`, that of devices 0 to `count` - 1.
rh_layout rh_layout_of(const rh_machine *machine, const rh_device_list *devices, uint32_t count);

// How many times slower than the others of its kind a link is.
double rh_link_slowness(const rh_machine *machine, rh_link_id link);

// Above 1 where a node has more NICs than GPUs. Each GPU then stripes its traffic over its own run
// of them, which counts as one link, named after the first.
double rh_nics_per_link(const rh_machine *machine);

// One past the last NIC of the run that begins at `first`.
uint32_t rh_nic_run_end(const rh_machine *machine, uint32_t first);

// How many such links' worth of traffic a leaf can exchange with the spine.
double rh_leaf_width(const rh_machine *machine);

rh_short_string rh_format_link(rh_link_id link);

#endif
