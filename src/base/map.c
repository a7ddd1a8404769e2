#include "base/map.h"

#include <assert.h>
#include <string.h>
#include <xxhash.h>

struct rh_slot {
  rh_key key;
  void *value; // NULL marks a free slot
};

rh_key rh_key_of_bytes(const void *bytes, size_t size, uint64_t seed) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, size, seed);
  return (rh_key){hash.high64, hash.low64};
}

rh_key rh_key_of_text(const char *text) {
  return rh_key_of_bytes(text, strlen(text), 0);
}

static uint32_t home_of(const rh_map *map, rh_key key) {
  return (uint32_t)rh_mix(key.high * 0x9e3779b97f4a7c15U + key.low) & (map->capacity - 1);
}

// The slot that holds `key`, or the free one where it belongs.
static struct rh_slot *probe(const rh_map *map, rh_key key) {
  for (uint32_t at = home_of(map, key);; at = (at + 1) & (map->capacity - 1)) {
    struct rh_slot *slot = &map->slots[at];
    if (!slot->value || (slot->key.high == key.high && slot->key.low == key.low))
      return slot;
  }
}

void *rh_map_get(const rh_map *map, rh_key key) {
  return map->count ? probe(map, key)->value : NULL;
}

static rh_status grow(rh_map *map, rh_arena *arena) {
  if (map->capacity > UINT32_MAX / 2)
    return RH_OUT_OF_MEMORY;
  rh_map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 4};
  RH_TRY(RH_NEW(arena, larger.slots, larger.capacity));
  for (uint32_t at = 0; at < map->capacity; at++)
    if (map->slots[at].value)
      *probe(&larger, map->slots[at].key) = map->slots[at];
  *map = larger;
  return RH_OK;
}

rh_status rh_map_put(rh_map *map, rh_arena *arena, rh_key key, void *value) {
  assert(value);
  if (map->count >= map->capacity / 4 * 3)
    RH_TRY(grow(map, arena));
  struct rh_slot *slot = probe(map, key);
  map->count += !slot->value;
  *slot = (struct rh_slot){key, value};
  return RH_OK;
}

void rh_map_remove(rh_map *map, rh_key key) {
  const struct rh_slot *found = map->count ? probe(map, key) : NULL;
  if (!found || !found->value)
    return;
  // Later entries move back into the hole, so that no probe stops short of them.
  const uint32_t mask = map->capacity - 1;
  uint32_t hole = (uint32_t)(found - map->slots);
  for (uint32_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
    if (((at - home_of(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
      map->slots[hole] = map->slots[at];
      hole = at;
    }
  }
  map->slots[hole].value = NULL;
  map->count--;
}

void *rh_map_ensure(rh_map *map, rh_arena *arena, rh_key key, size_t size) {
  void *object = rh_map_get(map, key);
  if (object)
    return object;
  object = rh_arena_allocate(arena, 1, size);
  return object && !rh_failed(rh_map_put(map, arena, key, object)) ? object : NULL;
}
