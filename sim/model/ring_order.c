#include "sim/model/ring_order.h"

#include <stdlib.h>

#include "runtime/context/context.h"

// Only the members of one node can share a NIC, and they are consecutive.
static uint32_t count_on_nic(const rh_ring_member *members, rh_member_range domain_range,
                             uint32_t own) {
  const rh_sim_device *sim_device = members[own].sim_device;
  uint32_t first = own;
  uint32_t count = 0;
  while (first > domain_range.first &&
         members[first - 1].sim_device->position.node == sim_device->position.node)
    first--;
  for (uint32_t i = first; i < domain_range.first + domain_range.count &&
                           members[i].sim_device->position.node == sim_device->position.node;
       i++)
    count += members[i].sim_device->nic == sim_device->nic;
  return count;
}

static void share_nics(rh_ring_member *members, rh_member_range domain_range, bool uses_nics) {
  double nics = 0;
  for (uint32_t i = domain_range.first; i < domain_range.first + domain_range.count; i++) {
    members[i].domain = domain_range;
    members[i].nic_share = uses_nics ? 1 / (float)count_on_nic(members, domain_range, i) : 1;
    nics += members[i].nic_share;
  }
  for (uint32_t i = domain_range.first; i < domain_range.first + domain_range.count; i++)
    members[i].nic_share /= (float)nics;
}

// The members are in order of device id, so those of a pod, a domain or a node are consecutive.
static void set_sort_keys(rh_ring_member *members, uint32_t count) {
  uint32_t first_ranks[2] = {UINT32_MAX, UINT32_MAX};
  for (uint32_t end = 1, domain = 0, node = 0, pod = 0; end <= count; end++) {
    const bool is_last = end == count;
    const rh_position own = members[end - 1].sim_device->position;
    const rh_position next = members[end - is_last].sim_device->position;
    for (size_t i = 0; i < RH_LENGTH(first_ranks); i++)
      first_ranks[i] = RH_MIN_OF(first_ranks[i], members[end - 1].sort_key[2]);
    for (; (is_last || next.domain != own.domain) && domain < end; domain++)
      members[domain].sort_key[0] = first_ranks[0];
    for (; (is_last || next.node != own.node) && node < end; node++)
      members[node].sort_key[1] = first_ranks[1];
    first_ranks[0] = domain == end ? UINT32_MAX : first_ranks[0];
    first_ranks[1] = node == end ? UINT32_MAX : first_ranks[1];
    for (const uint32_t in_pod = end - pod; (is_last || next.pod != own.pod) && pod < end; pod++)
      members[pod].in_pod = in_pod;
  }
}

static int compare_members(const void *a, const void *b) {
  const uint32_t *first = ((const rh_ring_member *)a)->sort_key;
  const uint32_t *second = ((const rh_ring_member *)b)->sort_key;
  const size_t level = first[0] != second[0] ? 0 : first[1] != second[1] ? 1 : 2;
  return RH_ORDER(first[level], second[level]);
}

static void group_members(rh_ring_member *members, const rh_layout *layout) {
  set_sort_keys(members, layout->ranks);
  qsort(members, layout->ranks, sizeof *members, compare_members);
  for (uint32_t end = 1, domain = 0; end <= layout->ranks; end++)
    if (end == layout->ranks || members[end].sort_key[0] != members[domain].sort_key[0]) {
      share_nics(members, (rh_member_range){domain, end - domain}, layout->domains > 1);
      domain = end;
    }
}

rh_status rh_ring_order_find(rh_engine *engine, const rh_device_list *devices,
                             const rh_ring_order **order) {
  rh_simulation *sim = rh_simulation_of(engine);
  rh_ring_order *found;
  RH_TRY(RH_ENSURE(&sim->ring_orders, sim->arena, rh_key_of(devices, 0), found));
  *order = found;
  if (found->members)
    return RH_OK;
  found->layout = rh_layout_of(sim->machine, devices, devices->count);
  RH_TRY(RH_NEW(sim->arena, found->members, devices->count));
  for (uint32_t i = 0; i < found->layout.ranks; i++) {
    const uint32_t rank = rh_device_list_position(devices, i);
    found->members[i].sim_device = rh_engine_device(engine, devices->ids[rank])->model;
    found->members[i].sort_key[2] = rank;
  }
  group_members(found->members, &found->layout);
  return RH_OK;
}
