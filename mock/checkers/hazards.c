#include "mock/checkers/hazards.h"

enum {
  MOST_OF_A_KIND = 20
};

rh_status rh_hazards_add(rh_hazards *hazards, const rh_hazard *found) {
  const rh_finding_kind kind = rh_hazard_finding_kind(found);
  const uint64_t a = rh_thunk_get_info(found->earlier.site.thunk)->index;
  const uint64_t b = rh_thunk_get_info(found->later.site.thunk)->index;
  const rh_key pair = {kind, RH_MIN_OF(a, b) << 32 | RH_MAX_OF(a, b)};
  rh_hazard *hazard = rh_map_get(&hazards->by_locations, pair);
  if (!hazard) {
    if (hazards->counts[kind] == MOST_OF_A_KIND)
      return RH_OK;
    hazards->counts[kind]++;
    RH_TRY(RH_ENSURE(&hazards->by_locations, hazards->arena, pair, hazard));
    *hazard = *found;
    RH_TRY(RH_PUSH(hazards->arena, hazards->all, hazard));
  }
  const rh_key seen = rh_key_of(hazard, (uint64_t)found->device.value);
  if (rh_map_get(&hazards->by_locations, seen))
    return RH_OK;
  if (found->device.value < hazard->device.value) {
    const rh_device_set devices = hazard->devices;
    *hazard = *found;
    hazard->devices = devices;
  }
  hazard->earlier.call = hazard->later.call = NULL;
  RH_TRY(rh_map_put(&hazards->by_locations, hazards->arena, seen, hazard));
  return RH_PUSH(hazards->arena, hazard->devices, found->device);
}
