// Labelled intervals of one buffer, in order and without overlap.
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

// Returns the position of the first interval that ends after `element`.
size_t rh_interval_map_find(const rh_interval_map *map, uint64_t element);

// Removes [low, high), splitting intervals as needed.
rh_status rh_interval_map_erase(rh_interval_map *map, rh_arena *arena, uint64_t low, uint64_t high);

// Erases the interval's range and adds it, merged with the one before if their labels agree.
rh_status rh_interval_map_assign(rh_interval_map *map, rh_arena *arena, rh_map_interval interval);

#endif
