#include "sim/placement.h"

#include "runtime/context.h"

// Only the members of one node can share a NIC, and they stand together.
static uint32_t count_on_nic(const rh_member *members, rh_run_of_members run, uint32_t own) {
  const rh_station *station = members[own].station;
  uint32_t first = own;
  uint32_t count = 0;
  while (first > run.first && members[first - 1].station->position.node == station->position.node)
    first--;
  for (uint32_t i = first;
       i < run.first + run.count && members[i].station->position.node == station->position.node;
       i++)
    count += members[i].station->nic == station->nic;
  return count;
}

static void close_domain(rh_member *members, rh_run_of_members run, bool uses_nics) {
  double nics = 0;
  for (uint32_t i = run.first; i < run.first + run.count; i++) {
    members[i].domain = run;
    members[i].nic_part = uses_nics ? 1 / (float)count_on_nic(members, run, i) : 1;
    nics += members[i].nic_part;
  }
  for (uint32_t i = run.first; i < run.first + run.count; i++)
    members[i].nic_part /= (float)nics;
}

static void group_members(rh_member *members, const rh_layout *layout) {
  for (uint32_t end = 1, domain = 0, pod = 0; end <= layout->ranks; end++) {
    const bool is_last = end == layout->ranks;
    const rh_position own = members[end - 1].station->position;
    const rh_position next = members[end - is_last].station->position;
    if (is_last || next.domain != own.domain) {
      close_domain(members, (rh_run_of_members){domain, end - domain}, layout->domains > 1);
      domain = end;
    }
    for (const uint32_t count = end - pod; (is_last || next.pod != own.pod) && pod < end; pod++)
      members[pod].in_pod = count;
  }
}

rh_status rh_placement_find(rh_world *world, const rh_device_list *devices,
                            const rh_placement **placement) {
  rh_simulation *sim = rh_simulation_of(world);
  rh_placement *found;
  RH_TRY(RH_ENSURE(&sim->placements, sim->arena, rh_key_of(devices, 0), found));
  *placement = found;
  if (found->members)
    return RH_OK;
  found->layout = rh_layout_of(sim->machine, devices, devices->count);
  RH_TRY(RH_NEW(sim->arena, found->members, devices->count));
  for (uint32_t i = 0; i < found->layout.ranks; i++)
    found->members[i].station =
        rh_world_device(world, devices->ids[rh_device_list_position(devices, i)])->model;
  group_members(found->members, &found->layout);
  return RH_OK;
}
