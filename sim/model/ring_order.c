#include "sim/model/ring_order.h"

#include <stdlib.h>

#include "runtime/context/context.h"

// Only the members of one node can share a NIC, and they are consecutive.
static uint32_t count_on_nic(const rh_ring_member *members, rh_member_range domain_range,
                             uint32_t own) {
  const rh_position at = members[own].position;
  uint32_t first = own;
  uint32_t count = 0;
  while (first > domain_range.first && members[first - 1].position.node == at.node)
    first--;
  for (uint32_t i = first;
       i < domain_range.first + domain_range.count && members[i].position.node == at.node; i++)
    count += members[i].position.nic == at.nic;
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
    const rh_position own = members[end - 1].position;
    const rh_position next = members[end - is_last].position;
    for (size_t i = 0; i < RH_LENGTH(first_ranks); i++)
      first_ranks[i] = RH_MIN_OF(first_ranks[i], members[end - 1].rank);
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
  const rh_ring_member *first = a;
  const rh_ring_member *second = b;
  const size_t level = first->sort_key[0] == second->sort_key[0];
  const int order = RH_ORDER(first->sort_key[level], second->sort_key[level]);
  return order ? order : RH_ORDER(first->rank, second->rank);
}

static void group_members(rh_ring_member *members, const rh_layout *layout, bool ranks_ascend) {
  set_sort_keys(members, layout->ranks);
  if (!ranks_ascend)
    qsort(members, layout->ranks, sizeof *members, compare_members);
  for (uint32_t end = 1, domain = 0; end <= layout->ranks; end++)
    if (end == layout->ranks || members[end].sort_key[0] != members[domain].sort_key[0]) {
      share_nics(members, (rh_member_range){domain, end - domain}, layout->domains > 1);
      domain = end;
    }
}

void rh_ring_order_fill(rh_ring_order *order, const rh_machine *machine,
                        const rh_device_list *devices) {
  order->layout = rh_layout_of(machine, devices, devices->count);
  for (uint32_t i = 0; i < devices->count; i++) {
    const uint32_t rank = rh_device_list_position(devices, i);
    order->members[i] =
        (rh_ring_member){.position = rh_position_of(machine, devices->ids[rank]), .rank = rank};
  }
  group_members(order->members, &order->layout, !devices->by_id);
}

rh_ring_ends rh_ring_ends_of(const rh_ring_order *order, rh_thunk_kind kind, int32_t root) {
  const rh_ring_member *members = order->members;
  const uint32_t ranks = order->layout.ranks;
  if (root < 0)
    return (rh_ring_ends){0};
  uint32_t at = 0;
  while (members[at].rank != (uint32_t)root)
    at++;
  const rh_member_range own =
      order->layout.domains > 1 ? members[at].domain : (rh_member_range){at, 1};
  if (kind == RH_THUNK_BROADCAST)
    return (rh_ring_ends){&members[at], &members[(own.first + ranks - 1) % ranks]};
  return (rh_ring_ends){&members[(own.first + own.count) % ranks], &members[at]};
}

rh_status rh_ring_order_find(rh_engine *engine, const rh_device_list *devices,
                             const rh_ring_order **order) {
  rh_simulation *sim = rh_simulation_of(engine);
  rh_ring_order *found;
  RH_TRY(RH_ENSURE(&sim->ring_orders, sim->arena, rh_key_of(devices, 0), found));
  *order = found;
  if (found->members)
    return RH_OK;
  RH_TRY(RH_NEW(sim->arena, found->members, devices->count));
  rh_ring_order_fill(found, sim->machine, devices);
  for (rh_ring_member *member = found->members; member < found->members + devices->count; member++)
    member->sim_device = rh_engine_device(engine, devices->ids[member->rank])->model;
  return RH_OK;
}
