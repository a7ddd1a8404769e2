#include "rehearse/clique_key.h"

#include "base/map.h"

bool rh_clique_key_rank(const rh_clique_key *key, rh_device_id device, rh_rank *rank) {
  rank->value = rh_device_list_find(key->devices, device);
  return rank->value >= 0;
}

bool rh_clique_key_is_local(const rh_clique_key *key) {
  return key->local_count == key->devices->count;
}

static int compare_devices(const rh_device_list *a, const rh_device_list *b) {
  int order = RH_ORDER(a->count, b->count);
  for (uint32_t i = 0; a != b && !order && i < a->count; i++)
    order = RH_ORDER(a->ids[i].value, b->ids[i].value);
  return order;
}

int rh_clique_key_compare(const rh_clique_key *a, const rh_clique_key *b) {
  int order = compare_devices(a->devices, b->devices);
  if (!order)
    order = RH_ORDER(a->local_count, b->local_count);
  if (!order)
    order = RH_ORDER(a->communication_id, b->communication_id);
  for (uint32_t i = 0; !order && i < a->incarnation_count && i < b->incarnation_count; i++)
    order = RH_ORDER(a->incarnations[i], b->incarnations[i]);
  return order ? order : RH_ORDER(a->incarnation_count, b->incarnation_count);
}

uint64_t rh_clique_key_hash(const rh_clique_key *key) {
  uint64_t hash = rh_mix(key->devices->hash + key->communication_id);
  for (uint32_t i = 0; i < key->incarnation_count; i++)
    hash = rh_mix(hash + key->incarnations[i] + 1);
  return hash;
}

int32_t rh_clique_key_color(const rh_clique_key *key) {
  return (int32_t)(key->devices->hash & INT32_MAX);
}
