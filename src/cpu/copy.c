#include "cpu/copy.h"

#include <assert.h>

#include "base/arena.h"
#include "cpu/loops/streaming_store.h"

enum {
  SHORTEST_PIECE = 128 << 10 // makes the cost of each call small, and fits the second-level cache
};

typedef struct transfer {
  char *to;
  const char *from;
  uint64_t size;
} transfer;

static bool overlap(const void *to, const void *from, uint64_t size) {
  return (uintptr_t)to < (uintptr_t)from + size && (uintptr_t)from < (uintptr_t)to + size;
}

void rh_move_piece(void *to, const void *from, size_t size, uint64_t total) {
  if (total < RH_STREAMING_THRESHOLD || size < RH_CACHE_LINE || overlap(to, from, size)) {
    memmove(to, from, size);
    return;
  }
  const size_t head = -(uintptr_t)to % RH_CACHE_LINE;
  const size_t tail = size - (size - head) % RH_CACHE_LINE;
  memcpy(to, from, head);
  rh_streaming_store((char *)to + head, (const char *)from + head, tail - head);
  rh_streaming_fence();
  memcpy((char *)to + tail, (const char *)from + tail, size - tail);
}

static void copy_part(void *job, uint64_t first, uint64_t count) {
  const transfer *t = job;
  rh_move_piece(t->to + first, t->from + first, count, t->size);
}

void rh_move_bytes(rh_cpu *cpu, void *to, const void *from, uint64_t size) {
  if (overlap(to, from, size))
    memmove(to, from, size);
  else
    rh_parallel_for(cpu, copy_part, &(transfer){to, from, size}, size, rh_grain_of(2));
}

typedef struct repetition {
  char *to;
  uint64_t prefix;
  uint64_t size;
} repetition;

// The items are the bytes after the prefix.
static void repeat_part(void *job, uint64_t first, uint64_t count) {
  const repetition *r = job;
  for (const uint64_t end = first + count; first < end;) {
    const uint64_t from = first % r->prefix;
    const uint64_t length = RH_MIN_OF(r->prefix - from, end - first);
    rh_move_piece(r->to + r->prefix + first, r->to + from, length, r->size);
    first += length;
  }
}

void rh_repeat_prefix(rh_cpu *cpu, void *to, uint64_t prefix, uint64_t size) {
  assert(prefix > 0 && prefix <= size);
  for (; prefix < SHORTEST_PIECE && prefix <= size / 2; prefix *= 2)
    memcpy((char *)to + prefix, to, prefix);
  rh_parallel_for(cpu, repeat_part, &(repetition){to, prefix, size}, size - prefix, rh_grain_of(1));
}

void rh_repeat_element(rh_cpu *cpu, void *to, const void *element, size_t size, uint64_t count) {
  if (count)
    rh_repeat_prefix(cpu, memcpy(to, element, size), size, count * size);
}
