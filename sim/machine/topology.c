#include "sim/machine/topology.h"

#include "runtime/context/context.h"
#include "sim/machine/machine.h"

double rh_gpus_in_use(const rh_machine *machine) {
  return machine->gpus_in_use > 0 ? machine->gpus_in_use : machine->gpus_per_node;
}

rh_position rh_position_of(const rh_machine *machine, rh_device_id device) {
  const uint64_t gpus = (uint64_t)machine->gpus_per_node;
  const uint32_t in_use = (uint32_t)rh_gpus_in_use(machine);
  const uint32_t nics = (uint32_t)machine->nic_count;
  const uint32_t node = (uint32_t)device.value / in_use;
  const uint32_t gpu = (uint32_t)device.value % in_use;
  const uint32_t nic = gpu < machine->overrides.nic_of_gpu.count
                           ? machine->overrides.nic_of_gpu.items[gpu]
                           : (uint32_t)((uint64_t)gpu * nics / gpus);
  const uint32_t pod = node / (uint32_t)machine->nodes_per_leaf;
  return (rh_position){node, node / (uint32_t)machine->nodes_per_domain, nic, pod,
                       machine->has_rails > 0 ? pod * nics + nic : pod};
}

rh_link_id rh_link_id_of(const rh_machine *machine, rh_device_id device, rh_link_kind kind) {
  if (kind == RH_LINK_NVLINK)
    return (rh_link_id){kind, (uint32_t)device.value};
  const rh_position at = rh_position_of(machine, device);
  return kind == RH_LINK_NIC ? (rh_link_id){kind, at.node, at.nic} : (rh_link_id){kind, at.leaf};
}

static rh_position position_at(const rh_machine *machine, const rh_device_list *devices,
                               uint32_t order) {
  return rh_position_of(machine, devices ? devices->ids[rh_device_list_position(devices, order)]
                                         : (rh_device_id){(int32_t)order});
}

// In order of device id, the ranks of a node are consecutive. So are those of a NIC, unless
// `nic.of_gpu` assigns the NICs.
static bool is_first_on_nic(const rh_machine *machine, const rh_device_list *devices,
                            uint32_t order, rh_position own) {
  while (order-- > 0) {
    const rh_position other = position_at(machine, devices, order);
    if (other.node != own.node || other.nic == own.nic)
      return other.node != own.node;
    if (!machine->overrides.nic_of_gpu.count)
      break;
  }
  return true;
}

rh_layout rh_layout_of(const rh_machine *machine, const rh_device_list *devices, uint32_t count) {
  rh_layout layout = {.ranks = count, .min_ranks = count, .nics = count};
  uint32_t ranks = 0;
  uint32_t nics = 0;
  for (uint32_t i = 0; i < count; i++) {
    const rh_position own = position_at(machine, devices, i);
    const rh_position next = i + 1 < count ? position_at(machine, devices, i + 1)
                                           : (rh_position){UINT32_MAX, UINT32_MAX};
    ranks++;
    nics += is_first_on_nic(machine, devices, i, own);
    layout.nodes += next.node != own.node;
    if (next.domain == own.domain)
      continue;
    layout.domains++;
    layout.min_ranks = RH_MIN_OF(layout.min_ranks, ranks);
    layout.max_ranks = RH_MAX_OF(layout.max_ranks, ranks);
    layout.nics = RH_MIN_OF(layout.nics, nics);
    ranks = nics = 0;
  }
  return layout;
}

double rh_nics_per_link(const rh_machine *machine) {
  return machine->overrides.nic_of_gpu.count
             ? 1
             : RH_MAX_OF(machine->nic_count / machine->gpus_per_node, 1);
}

uint32_t rh_nic_stripe_end(const rh_machine *machine, uint32_t first) {
  if (rh_nics_per_link(machine) == 1)
    return first + 1;
  const uint64_t gpus = (uint64_t)machine->gpus_per_node;
  const uint64_t nics = (uint64_t)machine->nic_count;
  const uint64_t gpu = (first * gpus + nics - 1) / nics;
  return (uint32_t)((gpu + 1) * nics / gpus);
}

double rh_leaf_width(const rh_machine *machine) {
  const double links = machine->has_rails > 0 ? 1 : machine->nic_count / rh_nics_per_link(machine);
  return machine->nodes_per_leaf * links / machine->oversubscription;
}

static double usual_bandwidth(const rh_machine *machine, rh_link_kind kind) {
  if (kind == RH_LINK_NVLINK)
    return machine->nvlink_bandwidth;
  return machine->nic_bandwidth *
         (kind == RH_LINK_LEAF ? rh_nics_per_link(machine) * rh_leaf_width(machine) : 1);
}

double rh_link_slowness(const rh_machine *machine, rh_link_id link) {
  double slowness = 1;
  for (size_t i = 0; i < machine->overrides.links.count; i++) {
    const rh_link_override *override = &machine->overrides.links.items[i];
    if (override->id.kind == link.kind && override->id.number == link.number &&
        override->id.nic == link.nic)
      slowness *= override->factor > 0 ? override->factor
                                       : usual_bandwidth(machine, link.kind) / override->bandwidth;
  }
  return slowness;
}

rh_short_string rh_format_link(rh_link_id link) {
  if (link.kind == RH_LINK_NIC)
    return rh_format("node %u nic %u", link.number, link.nic);
  return rh_format(link.kind == RH_LINK_LEAF ? "leaf %u spine" : "device %u nvlink", link.number);
}
