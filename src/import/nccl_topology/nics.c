#include "import/nccl_topology/nics.h"

#include <assert.h>
#include <math.h>

// NCCL rates the link between two CPUs at 6 to 40 GB/s, by their model.
#define RATE_BETWEEN_CPUS 16e9

// NCCL calls these PIX, PXB, PHB and SYS.
typedef enum distance {
  ONE_SWITCH,
  SWITCHES,
  ONE_CPU,
  CPUS
} distance;

// The NICs that suit a GPU best and equally.
typedef RH_VECTOR(size_t) candidates;

double rh_card_rate(const rh_pci_device *nic) {
  return fmin(nic->speed > 0 ? nic->speed : INFINITY,
              nic->link_rate > 0 ? nic->link_rate : INFINITY);
}

static size_t depth_of(const rh_pci_device *device) {
  size_t depth = 0;
  for (; device->parent; device = device->parent)
    depth++;
  return depth;
}

static distance distance_between(const rh_pci_device *a, const rh_pci_device *b) {
  if (a->parent == b->parent && a->parent->parent)
    return ONE_SWITCH;
  size_t depths[] = {depth_of(a), depth_of(b)};
  for (; depths[0] > depths[1]; depths[0]--)
    a = a->parent;
  for (; depths[1] > depths[0]; depths[1]--)
    b = b->parent;
  while (a != b && a->parent) {
    a = a->parent;
    b = b->parent;
  }
  return a != b ? CPUS : a->parent ? SWITCHES : ONE_CPU;
}

static rh_status find_candidates(rh_arena *arena, const rh_pci_devices *nics,
                                 const rh_pci_device *gpu, candidates *found, distance *nearest) {
  rh_transport transport = RH_NO_TRANSPORT;
  double fastest = 0;
  for (size_t i = 0; i < nics->count; i++)
    transport = RH_MAX_OF(transport, nics->items[i]->transport);
  for (size_t i = 0; i < nics->count; i++) {
    const distance way = distance_between(gpu, nics->items[i]);
    const double rate =
        fmin(rh_card_rate(nics->items[i]), way == CPUS ? RATE_BETWEEN_CPUS : INFINITY);
    if (nics->items[i]->transport != transport || rate < fastest ||
        (rate == fastest && way > *nearest))
      continue;
    if (rate > fastest || way < *nearest)
      found->count = 0;
    fastest = rate;
    *nearest = way;
    RH_TRY(RH_PUSH(arena, *found, i));
  }
  assert(found->count);
  return RH_OK;
}

static size_t least_loaded(const candidates *own, const uint32_t *loads) {
  size_t best = own->items[0];
  for (size_t i = 1; i < own->count; i++)
    best = loads[own->items[i]] < loads[best] ? own->items[i] : best;
  return best;
}

rh_status rh_choose_nics(rh_arena *arena, const rh_topology_node *node, rh_nic_choice *choice) {
  candidates *all;
  uint32_t *sharers, *loads, *places;
  *choice = (rh_nic_choice){0};
  if (!node->nics.count)
    return RH_OK;
  RH_TRY(RH_NEW(arena, all, node->gpus.count));
  RH_TRY(RH_NEW(arena, choice->of_gpu, node->gpus.count));
  RH_TRY(RH_NEW(arena, sharers, node->nics.count));
  RH_TRY(RH_NEW(arena, loads, node->nics.count));
  RH_TRY(RH_NEW(arena, places, node->nics.count));
  for (size_t gpu = 0; gpu < node->gpus.count; gpu++) {
    distance nearest = CPUS;
    RH_TRY(find_candidates(arena, &node->nics, node->gpus.items[gpu], &all[gpu], &nearest));
    choice->shares_switch |= nearest <= SWITCHES;
    sharers[all[gpu].items[0]]++;
  }
  for (size_t gpu = 0; gpu < node->gpus.count; gpu++) {
    for (size_t taken = 0; taken * sharers[all[gpu].items[0]] < all[gpu].count; taken++) {
      const size_t nic = least_loaded(&all[gpu], loads);
      if (loads[nic]++ == 0) {
        places[nic] = (uint32_t)choice->used.count;
        RH_TRY(RH_PUSH(arena, choice->used, node->nics.items[nic]));
      }
      if (!taken)
        choice->of_gpu[gpu] = places[nic];
    }
  }
  return RH_OK;
}
