#include "mock/checkers/interval_map.h"

#include <assert.h>

size_t rh_interval_map_find(const rh_interval_map *spans, uint64_t element) {
  size_t low = 0;
  for (size_t high = spans->count; low < high;) {
    const size_t middle = low + (high - low) / 2;
    if (spans->items[middle].high <= element)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static rh_status insert(rh_interval_map *spans, rh_arena *arena, size_t at,
                        rh_map_interval extent) {
  if (spans->count == spans->capacity &&
      !rh_vector_grow(arena, &spans->items, &spans->capacity, sizeof extent))
    return RH_OUT_OF_MEMORY;
  assert(spans->items);
  memmove(&spans->items[at + 1], &spans->items[at], (spans->count++ - at) * sizeof extent);
  spans->items[at] = extent;
  return RH_OK;
}

rh_status rh_interval_map_erase(rh_interval_map *spans, rh_arena *arena, uint64_t low,
                                uint64_t high) {
  size_t first = rh_interval_map_find(spans, low);
  if (low == high || first == spans->count)
    return RH_OK;
  if (spans->items[first].low < low) {
    rh_map_interval rest = spans->items[first];
    spans->items[first++].high = low;
    rest.low = high;
    if (rest.high > high)
      return insert(spans, arena, first, rest);
  }
  const size_t past = rh_interval_map_find(spans, high);
  if (past < spans->count)
    spans->items[past].low = RH_MAX_OF(spans->items[past].low, high);
  memmove(&spans->items[first], &spans->items[past], (spans->count - past) * sizeof *spans->items);
  spans->count -= past - first;
  return RH_OK;
}

rh_status rh_interval_map_assign(rh_interval_map *spans, rh_arena *arena, rh_map_interval extent) {
  if (extent.low == extent.high)
    return RH_OK;
  size_t at = rh_interval_map_find(spans, extent.low);
  if (at < spans->count && spans->items[at].low == extent.low &&
      spans->items[at].high == extent.high) {
    spans->items[at] = extent;
    return RH_OK;
  }
  if (at < spans->count) {
    RH_TRY(rh_interval_map_erase(spans, arena, extent.low, extent.high));
    at = rh_interval_map_find(spans, extent.low);
  }
  rh_map_interval *before = at ? &spans->items[at - 1] : NULL;
  if (!before || before->high != extent.low || before->mark != extent.mark ||
      before->thunk != extent.thunk || before->device.value != extent.device.value)
    return insert(spans, arena, at, extent);
  before->high = extent.high;
  return RH_OK;
}
