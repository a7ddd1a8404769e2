#include "rehearse/clique_key.h"

#include <inttypes.h>

#include "base/text.h"
#include "runtime/context/context.h"

// XLA prints this many devices from each end of a long key.
enum {
  SHOWN_FIRST = 8,
  SHOWN_LAST = 2
};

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

bool rh_clique_key_is_subset(const rh_clique_key *part, const rh_clique_key *whole) {
  uint32_t found = 0;
  for (uint32_t i = 0; i < whole->incarnation_count && found < part->incarnation_count; i++)
    found += whole->incarnations[i] == part->incarnations[found];
  return part->communication_id == whole->communication_id && found == part->incarnation_count &&
         rh_device_list_is_subset(part->devices, whole->devices);
}

rh_device_id rh_clique_key_root(const rh_clique_key *key, uint32_t root_count, uint32_t index) {
  const uint32_t count = key->devices->count;
  return key->devices->ids[index * (count / root_count) + RH_MIN_OF(index, count % root_count)];
}

int32_t rh_clique_key_color(const rh_clique_key *key) {
  return (int32_t)(key->devices->hash & INT32_MAX);
}

rh_status rh_clique_key_format(rh_context *context, const rh_clique_key *key, const char **text) {
  const rh_device_list *devices = key->devices;
  rh_string_builder out = {.arena = &context->arena};
  rh_append(&out, "devices=%u:[", devices->count);
  for (uint32_t i = 0; i < devices->count; i++) {
    const bool skips = i == SHOWN_FIRST && devices->count > SHOWN_FIRST + SHOWN_LAST;
    if (i)
      rh_append(&out, "%s", skips ? "..." : ",");
    if (skips)
      i = devices->count - SHOWN_LAST;
    rh_append(&out, "%d", devices->ids[i].value);
  }
  rh_append(&out, "]; local_participants=%u; communication_id=%u; incarnations=[", key->local_count,
            key->communication_id);
  for (uint32_t i = 0; i < key->incarnation_count; i++)
    rh_append(&out, "%s%" PRIu64, i ? "," : "", key->incarnations[i]);
  rh_append(&out, "]");
  return rh_string_finish(&out, text);
}
