#include "mock/checkers/interval_map.h"

#include <assert.h>

size_t rh_interval_map_find(const rh_interval_map *map, uint64_t element) {
  size_t low = 0;
  for (size_t high = map->count; low < high;) {
    const size_t middle = low + (high - low) / 2;
    if (map->items[middle].high <= element)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static rh_status insert(rh_interval_map *map, rh_arena *arena, size_t at,
                        rh_map_interval interval) {
  if (map->count == map->capacity &&
      !rh_vector_grow(arena, &map->items, &map->capacity, sizeof interval))
    return RH_OUT_OF_MEMORY;
  assert(map->items);
  memmove(&map->items[at + 1], &map->items[at], (map->count++ - at) * sizeof interval);
  map->items[at] = interval;
  return RH_OK;
}

rh_status rh_interval_map_erase(rh_interval_map *map, rh_arena *arena, uint64_t low,
                                uint64_t high) {
  size_t first = rh_interval_map_find(map, low);
  if (low == high || first == map->count)
    return RH_OK;
  if (map->items[first].low < low) {
    rh_map_interval rest = map->items[first];
    map->items[first++].high = low;
    rest.low = high;
    if (rest.high > high)
      return insert(map, arena, first, rest);
  }
  const size_t past = rh_interval_map_find(map, high);
  if (past < map->count)
    map->items[past].low = RH_MAX_OF(map->items[past].low, high);
  memmove(&map->items[first], &map->items[past], (map->count - past) * sizeof *map->items);
  map->count -= past - first;
  return RH_OK;
}

rh_status rh_interval_map_assign(rh_interval_map *map, rh_arena *arena, rh_map_interval interval) {
  if (interval.low == interval.high)
    return RH_OK;
  size_t at = rh_interval_map_find(map, interval.low);
  if (at < map->count && map->items[at].low == interval.low &&
      map->items[at].high == interval.high) {
    map->items[at] = interval;
    return RH_OK;
  }
  if (at < map->count) {
    RH_TRY(rh_interval_map_erase(map, arena, interval.low, interval.high));
    at = rh_interval_map_find(map, interval.low);
  }
  rh_map_interval *before = at ? &map->items[at - 1] : NULL;
  if (!before || before->high != interval.low || before->mark != interval.mark ||
      before->thunk != interval.thunk || before->device.value != interval.device.value)
    return insert(map, arena, at, interval);
  before->high = interval.high;
  return RH_OK;
}
