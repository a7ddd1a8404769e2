#include <stdlib.h>

#include "runtime/context/context.h"

// Up to this many devices, counting an overlap again is cheaper than remembering it.
enum {
  SHORT_LIST = 16
};

static int compare_entries(const void *a, const void *b) {
  return RH_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool ascends(const rh_device_id *ids, size_t count) {
  for (size_t i = 1; i < count; i++)
    if (ids[i].value <= ids[i - 1].value)
      return false;
  return true;
}

static rh_status index_by_id(rh_arena *arena, rh_device_list *list) {
  uint32_t *by_id;
  RH_TRY(RH_NEW(arena, by_id, list->count));
  uint64_t *entries = calloc(list->count, sizeof *entries);
  RH_TRY(rh_allocated(entries));
  for (uint32_t i = 0; i < list->count; i++)
    entries[i] = (uint64_t)list->ids[i].value << 32 | i;
  qsort(entries, list->count, sizeof *entries, compare_entries);
  for (uint32_t i = 0; i < list->count; i++)
    by_id[i] = (uint32_t)entries[i];
  free(entries);
  list->by_id = by_id;
  return RH_OK;
}

rh_status rh_device_list_intern(rh_context *context, const rh_device_id *ids, size_t count,
                                const rh_device_list **list) {
  if (count > RH_MAX_DEVICES)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%zu devices are past the device limit of %d", count,
                   RH_MAX_DEVICES);
  const rh_key key = rh_key_of_bytes(ids, count * sizeof *ids, 0);
  *list = rh_map_get(&context->device_lists, key);
  if (*list)
    return RH_OK;

  rh_device_list *created;
  rh_device_id *copy;
  RH_TRY(RH_NEW(&context->arena, created, 1));
  RH_TRY(RH_NEW(&context->arena, copy, count));
  for (size_t i = 0; i < count; i++) {
    if (ids[i].value < 0)
      return RH_FAIL(RH_INVALID_ARGUMENT, "device id %d is negative", ids[i].value);
    copy[i] = ids[i];
  }
  *created = (rh_device_list){.ids = copy, .count = (uint32_t)count, .hash = key.low};
  if (!ascends(ids, count))
    RH_TRY(index_by_id(&context->arena, created));
  *list = created;
  return rh_map_put(&context->device_lists, &context->arena, key, created);
}

int32_t rh_device_list_find(const rh_device_list *list, rh_device_id device) {
  if (list->count == 0)
    return -1;
  const int64_t guess = (int64_t)device.value - list->ids[0].value;
  if (!list->by_id && guess >= 0 && guess < list->count && list->ids[guess].value == device.value)
    return (int32_t)guess;

  uint32_t low = 0;
  for (uint32_t high = list->count - 1; low < high;) {
    const uint32_t middle = low + (high - low) / 2;
    if (list->ids[rh_device_list_position(list, middle)].value < device.value)
      low = middle + 1;
    else
      high = middle;
  }
  const uint32_t position = rh_device_list_position(list, low);
  return list->ids[position].value == device.value ? (int32_t)position : -1;
}

static uint32_t count_shared(const rh_device_list *part, const rh_device_list *whole) {
  if (part == whole)
    return part->count;
  uint32_t held = 0;
  for (uint32_t i = 0; i < part->count; i++)
    held += rh_device_list_find(whole, part->ids[i]) >= 0;
  return held;
}

bool rh_device_list_is_subset(const rh_device_list *part, const rh_device_list *whole) {
  return count_shared(part, whole) == part->count;
}

rh_status rh_device_list_overlap(rh_context *context, const rh_device_list *a,
                                 const rh_device_list *b, uint32_t *count) {
  const rh_device_list *shorter = a->count < b->count ? a : b;
  const rh_device_list *longer = a->count < b->count ? b : a;
  if (shorter->count <= SHORT_LIST) {
    *count = count_shared(shorter, longer);
    return RH_OK;
  }
  struct {
    bool known;
    uint32_t count;
  } * overlap;
  RH_TRY(RH_ENSURE(&context->overlaps, &context->arena, rh_key_of(a, (uintptr_t)b), overlap));
  if (!overlap->known)
    overlap->count = count_shared(shorter, longer);
  overlap->known = true;
  *count = overlap->count;
  return RH_OK;
}
