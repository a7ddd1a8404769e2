#include "host/bytes.h"

#include "base/arena.h"

enum {
  PATTERN = 16384 // long enough that memcpy writes whole lines without reading them first
};

typedef struct transfer {
  char *to;
  const char *from;
} transfer;

static void copy_part(void *job, uint64_t first, uint64_t count) {
  const transfer *t = job;
  memcpy(t->to + first, t->from + first, count);
}

void rh_move_bytes(rh_cpu *cpu, void *to, const void *from, uint64_t size) {
  if ((uintptr_t)to < (uintptr_t)from + size && (uintptr_t)from < (uintptr_t)to + size)
    memmove(to, from, size);
  else
    rh_cpu_share(cpu, copy_part, &(transfer){to, from}, size, rh_grain_of(2));
}

static void repeat_part(void *job, uint64_t first, uint64_t count) {
  const transfer *t = job;
  for (uint64_t done = 0; done < count; done += PATTERN)
    memcpy(t->to + first + done, t->from, RH_LESSER(count - done, PATTERN));
}

void rh_repeat_element(rh_cpu *cpu, void *to, const void *element, size_t size, uint64_t count) {
  char pattern[PATTERN];
  memcpy(pattern, element, size);
  for (size_t filled = size; filled < RH_LESSER(count * size, PATTERN); filled *= 2)
    memcpy(pattern + filled, pattern, filled);
  rh_cpu_share(cpu, repeat_part, &(transfer){to, pattern}, count * size, rh_grain_of(1));
}
