// Where a device sits in a machine, and the links that lead away from it.
#ifndef RH_SIM_MACHINE_TOPOLOGY_H
#define RH_SIM_MACHINE_TOPOLOGY_H

#include "base/text.h"
#include "rehearse/sim.h"

typedef struct rh_position {
  uint32_t node;
  uint32_t domain; // the GPUs of a domain reach each other over NVLink
  uint32_t nic;    // the index among its node's NICs
  uint32_t pod;    // the nodes of a pod reach each other without the spine
  uint32_t leaf;   // the switch of its NIC
} rh_position;

typedef enum rh_link_kind {
  RH_LINK_NVLINK, // a GPU's port
  RH_LINK_NIC,
  RH_LINK_LEAF, // all the uplinks from a leaf switch to the spine
} rh_link_kind;

// Names a link, with both of its directions.
typedef struct rh_link_id {
  rh_link_kind kind;
  uint32_t number; // of the device, node or leaf
  uint32_t nic;
} rh_link_id;

typedef struct rh_link_override {
  rh_link_id id;
  double factor;    // 2 is twice as slow; 0 if `bandwidth` is given instead
  double bandwidth; // replaces the machine's bandwidth for this kind of link
} rh_link_override;

// The parts of a machine that are lists.
typedef struct rh_link_overrides {
  RH_VECTOR(uint32_t) nic_of_gpu; // if empty, neighbouring GPUs share evenly
  RH_VECTOR(rh_link_override) links;
} rh_link_overrides;

// Overrides name NICs and links by number, so a machine that has any cannot change its node size.
static inline bool rh_has_link_overrides(const rh_link_overrides *overrides) {
  return overrides->nic_of_gpu.count || overrides->links.count;
}

// How a clique's ranks are spread over the machine.
typedef struct rh_layout {
  uint32_t ranks;
  uint32_t nodes;
  uint32_t domains;
  uint32_t min_ranks; // the fewest ranks in one domain
  uint32_t max_ranks;
  uint32_t nics; // the fewest that the ranks of one domain have between them
} rh_layout;

// How many GPUs of each node the job uses.
double rh_gpus_in_use(const rh_machine *machine);

rh_position rh_position_of(const rh_machine *machine, rh_device_id device);

// The device's own link of that kind.
rh_link_id rh_link_id_of(const rh_machine *machine, rh_device_id device, rh_link_kind kind);

// If `devices` is NULL, the clique is devices 0 to `count` - 1.
rh_layout rh_layout_of(const rh_machine *machine, const rh_device_list *devices, uint32_t count);

// How many times slower than the others of its kind a link is.
double rh_link_slowness(const rh_machine *machine, rh_link_id link);

// This is above 1 where a node has more NICs than GPUs. Each GPU then stripes its traffic over
// consecutive NICs, which count as one link that is named after the first.
double rh_nics_per_link(const rh_machine *machine);

// Returns one past the last NIC of the stripe that begins at `first`.
uint32_t rh_nic_stripe_end(const rh_machine *machine, uint32_t first);

// The bandwidth from a leaf to the spine, in units of one such link.
double rh_leaf_width(const rh_machine *machine);

rh_short_string rh_format_link(rh_link_id link);

#endif
