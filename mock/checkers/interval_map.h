// Stretches of one buffer that do not overlap, in order, each with a label.
#ifndef RH_MOCK_CHECKERS_INTERVAL_MAP_H
#define RH_MOCK_CHECKERS_INTERVAL_MAP_H

#include "base/arena.h"

// The elements from `low` up to `high`. The rest is the label, whose meaning is its user's.
typedef struct rh_map_interval {
  uint64_t low;
  uint64_t high;
  uint64_t mark;
  uint32_t thunk;
  rh_device_id device;
} rh_map_interval;

typedef struct rh_interval_map {
  rh_map_interval *items;
  size_t count, capacity;
} rh_interval_map;

// The position of the first that ends after `element`.
size_t rh_interval_map_find(const rh_interval_map *spans, uint64_t element);

// Takes the elements out of whatever holds them.
rh_status rh_interval_map_erase(rh_interval_map *spans, rh_arena *arena, uint64_t low,
                                uint64_t high);

// The same, and then adds the extent, as part of the one before it if their labels agree.
rh_status rh_interval_map_assign(rh_interval_map *spans, rh_arena *arena, rh_map_interval extent);

#endif
