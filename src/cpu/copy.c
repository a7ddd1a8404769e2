#include "cpu/copy.h"

#include "base/arena.h"
#include "cpu/loops/streaming_store.h"

enum {
  PATTERN = 16384 // long enough that memcpy writes whole lines without reading them first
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
  if (total < RH_STREAMING_THRESHOLD || size < RH_LINE || overlap(to, from, size)) {
    memmove(to, from, size);
    return;
  }
  const size_t head = -(uintptr_t)to % RH_LINE;
  const size_t tail = size - (size - head) % RH_LINE;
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
    rh_cpu_share(cpu, copy_part, &(transfer){to, from, size}, size, rh_grain_of(2));
}

static void repeat_part(void *job, uint64_t first, uint64_t count) {
  const transfer *t = job;
  for (uint64_t done = 0; done < count; done += PATTERN)
    memcpy(t->to + first + done, t->from, RH_MIN_OF(count - done, PATTERN));
}

void rh_repeat_element(rh_cpu *cpu, void *to, const void *element, size_t size, uint64_t count) {
  char pattern[PATTERN];
  memcpy(pattern, element, size);
  for (size_t filled = size; filled < RH_MIN_OF(count * size, PATTERN); filled *= 2)
    memcpy(pattern + filled, pattern, filled);
  rh_cpu_share(cpu, repeat_part, &(transfer){to, pattern, count * size}, count * size,
               rh_grain_of(1));
}
