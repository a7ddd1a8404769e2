// Memory that is freed all at once, and the vectors and pools that live in it.
#ifndef RH_BASE_ARENA_H
#define RH_BASE_ARENA_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#ifdef RH_SANITIZED
#include <sanitizer/asan_interface.h>
#endif

#include "rehearse/budget.h"
#include "rehearse/status.h"

#define RH_LENGTH(array) (sizeof(array) / sizeof *(array))
#define RH_MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define RH_MAX_OF(a, b) ((a) > (b) ? (a) : (b))

// Keeps a function out of a hot one that seldom calls it.
#define RH_COLD __attribute__((noinline))

// -1, 0 or 1, for comparison functions.
#define RH_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

// The struct of `type` whose `member` is at `pointer`.
#define RH_CONTAINER(pointer, type, member) \
  ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define RH_OUT_OF_MEMORY ((rh_status){RH_RESOURCE_EXHAUSTED, NULL})

// All zero is an empty arena with no budget.
typedef struct rh_arena {
  struct rh_chunk *chunks;
  char *next;
  size_t left;
  size_t held;
  rh_budget *budget;
} rh_arena;

// Zeroed, and aligned for any element. NULL if memory or the budget has run out.
void *rh_arena_allocate(rh_arena *arena, size_t count, size_t size);

char *rh_arena_copy_text(rh_arena *arena, const char *text, size_t length);

// Leaves the arena empty and usable.
void rh_arena_free(rh_arena *arena);

static inline rh_status rh_allocated(const void *pointer) {
  return pointer ? RH_OK : RH_OUT_OF_MEMORY;
}

// Frees a status whose message is of no use, and returns whether it was RH_OK.
static inline bool rh_succeeds(rh_status status) {
  rh_status_free(status);
  return !rh_failed(status);
}

// Points `pointer` at `count` new zeroed elements, and yields a status.
#define RH_NEW(arena, pointer, count) \
  rh_allocated((pointer) = rh_arena_allocate((arena), (count), sizeof *(pointer)))

// Copies a text that may be NULL.
rh_status rh_arena_copy_string(rh_arena *arena, const char *text, const char **copy);

#define RH_VECTOR(type)     \
  struct {                  \
    type *items;            \
    size_t count, capacity; \
  }

// Doubles a vector's storage. `items` is the address of its pointer.
bool rh_vector_grow(rh_arena *arena, void *items, size_t *capacity, size_t size);

// Appends to a vector, and yields a status.
#define RH_PUSH(arena, vector, ...)                                                             \
  ((vector).count < (vector).capacity ||                                                        \
           rh_vector_grow((arena), &(vector).items, &(vector).capacity, sizeof *(vector).items) \
       ? ((vector).items[(vector).count] = (__VA_ARGS__), (vector).count++, RH_OK)              \
       : RH_OUT_OF_MEMORY)

// The same for a public list, which has no capacity. Only this may allocate its items, since it
// takes the storage to be full whenever the count is 0 or a power of two.
#define RH_APPEND(arena, list, ...)                                                              \
  (((list).count & ((list).count - 1)) ||                                                        \
           rh_vector_grow((arena), &(list).items, &(size_t){(list).count}, sizeof *(list).items) \
       ? ((list).items[(list).count] = (__VA_ARGS__), (list).count++, RH_OK)                     \
       : RH_OUT_OF_MEMORY)

// Unlike qsort, it accepts a vector that has no storage yet.
#define RH_SORT(vector, compare)                                                                 \
  ((vector).count > 1 ? qsort((vector).items, (vector).count, sizeof *(vector).items, (compare)) \
                      : (void)0)

// Reuses objects of one size, so that memory follows what is alive and not how long a run is.
typedef struct rh_pool {
  void *spares; // each begins with a pointer to the next
#ifdef RH_SANITIZED
  size_t size; // of each spare, which is poisoned so that AddressSanitizer sees a stale pointer
#endif
} rh_pool;

// A spare object keeps its content, but for its first pointer. NULL if memory has run out.
static inline void *rh_pool_reuse(rh_pool *pool, rh_arena *arena, size_t size) {
  void *spare = pool->spares;
#ifdef RH_SANITIZED
  pool->size = size;
  ASAN_UNPOISON_MEMORY_REGION(spare, spare ? size : 0);
#endif
  if (!spare)
    return rh_arena_allocate(arena, 1, size);
  memcpy(&pool->spares, spare, sizeof spare);
  return spare;
}

// The same, zeroed.
static inline void *rh_pool_take(rh_pool *pool, rh_arena *arena, size_t size) {
  void *object = rh_pool_reuse(pool, arena, size);
  return object ? memset(object, 0, size) : NULL;
}

static inline void rh_pool_give(rh_pool *pool, void *object) {
  memcpy(object, &pool->spares, sizeof object);
  pool->spares = object;
#ifdef RH_SANITIZED
  ASAN_POISON_MEMORY_REGION(object, pool->size);
#endif
}

// For a row of pools of doubling sizes: the first from `least` on whose power of two holds `count`.
static inline uint8_t rh_size_class(uint64_t count, uint8_t least) {
  while ((uint64_t)1 << least < count)
    least++;
  return least;
}

#define RH_TAKE(pool, arena, pointer) \
  rh_allocated((pointer) = rh_pool_take((pool), (arena), sizeof *(pointer)))

#endif
