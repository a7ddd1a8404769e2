#include "base/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// The sanitizer build sets this to 1, so that each allocation has bounds of its own.
#ifndef RH_LARGEST_CHUNK
#define RH_LARGEST_CHUNK ((size_t)32 << 20)
#endif

enum {
  ALIGNMENT = 8,
  SMALLEST_CHUNK = 4096,
  HUGE_PAGE = 2 << 20,
  FIRST_CAPACITY = 2
};

struct rh_chunk {
  struct rh_chunk *previous;
  max_align_t data[];
};

// A large simulation hops about in its memory, and runs a fifth faster with fewer pages to look up.
static void ask_for_huge_pages(char *memory, size_t bytes) {
  const size_t skipped = -(uintptr_t)memory % HUGE_PAGE;
  if (bytes >= skipped + HUGE_PAGE)
    madvise(memory + skipped, (bytes - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

static char *add_chunk(rh_arena *arena, size_t bytes) {
  if (arena->budget && bytes > arena->budget->memory) {
    arena->budget->memory_ran_out = true;
    return NULL;
  }
  struct rh_chunk *chunk = calloc(1, sizeof *chunk + bytes);
  if (!chunk)
    return NULL;
  if (arena->budget)
    arena->budget->memory -= bytes;
  ask_for_huge_pages((char *)chunk->data, bytes);
  arena->held += bytes;
  chunk->previous = arena->chunks;
  arena->chunks = chunk;
  return (char *)chunk->data;
}

void *rh_arena_allocate(rh_arena *arena, size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
    return NULL;
  bytes = (RH_MAX_OF(bytes, 1) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if (bytes > arena->left) {
    const size_t wanted =
        RH_MAX_OF(RH_MIN_OF(arena->held / 2, 1 << 20), arena->held / 8) + SMALLEST_CHUNK;
    const size_t chunk_bytes = wanted > RH_LARGEST_CHUNK ? RH_LARGEST_CHUNK : wanted;
    if (bytes > chunk_bytes / 4)
      return add_chunk(arena, bytes);
    char *chunk = add_chunk(arena, chunk_bytes);
    if (!chunk)
      return NULL;
    arena->next = chunk;
    arena->left = chunk_bytes;
  }
  void *memory = arena->next;
  arena->next += bytes;
  arena->left -= bytes;
  return memory;
}

char *rh_arena_copy_text(rh_arena *arena, const char *text, size_t length) {
  char *copy = rh_arena_allocate(arena, length + 1, 1);
  return copy ? memcpy(copy, text, length) : NULL;
}

rh_status rh_arena_copy_string(rh_arena *arena, const char *text, const char **copy) {
  *copy = text ? rh_arena_copy_text(arena, text, strlen(text)) : NULL;
  return text ? rh_allocated(*copy) : RH_OK;
}

void rh_arena_free(rh_arena *arena) {
  while (arena->chunks) {
    struct rh_chunk *previous = arena->chunks->previous;
    free(arena->chunks);
    arena->chunks = previous;
  }
  if (arena->budget)
    arena->budget->memory += arena->held;
  *arena = (rh_arena){.budget = arena->budget};
}

bool rh_vector_grow(rh_arena *arena, void *items, size_t *capacity, size_t size) {
  const size_t grown = *capacity ? 2 * *capacity : FIRST_CAPACITY;
  void *larger = rh_arena_allocate(arena, grown, size);
  if (!larger)
    return false;
  // The pointer is copied as bytes, since its type is not known here.
  const void *old;
  memcpy(&old, items, sizeof old);
  if (*capacity)
    memcpy(larger, old, *capacity * size);
  memcpy(items, &larger, sizeof larger);
  *capacity = grown;
  return true;
}
