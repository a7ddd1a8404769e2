// A hash table from 128-bit keys to pointers. It has no order, so nothing iterates over it.
#ifndef RH_BASE_MAP_H
#define RH_BASE_MAP_H

#include "base/arena.h"

typedef struct rh_key {
  uint64_t high;
  uint64_t low;
} rh_key;

// All zero is an empty map.
typedef struct rh_map {
  struct rh_slot *slots;
  uint32_t count;
  uint32_t capacity;
} rh_map;

// A longer key is represented by its 128-bit hash.
rh_key rh_key_of_bytes(const void *bytes, size_t size, uint64_t seed);
rh_key rh_key_of_text(const char *text);

static inline rh_key rh_key_of(const void *object, uint64_t detail) {
  return (rh_key){(uintptr_t)object, detail};
}

// NULL if absent.
void *rh_map_get(const rh_map *map, rh_key key);

// Adds or replaces. `value` is not NULL.
rh_status rh_map_put(rh_map *map, rh_arena *arena, rh_key key, void *value);

void rh_map_remove(rh_map *map, rh_key key);

// Finds the object under `key`, or adds a zeroed one of `size` bytes. NULL if memory has run out.
void *rh_map_ensure(rh_map *map, rh_arena *arena, rh_key key, size_t size);

#define RH_ENSURE(map, arena, key, pointer) \
  rh_allocated((pointer) = rh_map_ensure((map), (arena), (key), sizeof *(pointer)))

// Spreads the bits of `value`: the last step of SplitMix64.
static inline uint64_t rh_mix(uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
  value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
  return value ^ (value >> 31);
}

#endif
