// memmove and memset, on all cores.
#ifndef RH_CPU_COPY_H
#define RH_CPU_COPY_H

#include "cpu/cpu.h"

void rh_move_bytes(rh_cpu *cpu, void *to, const void *from, uint64_t size);

// Copies on this thread, as one part of a job that writes `total` bytes.
void rh_move_piece(void *to, const void *from, size_t size, uint64_t total);

// Writes `count` copies of an element, whose size is a power of two up to 16.
void rh_repeat_element(rh_cpu *cpu, void *to, const void *element, size_t size, uint64_t count);

// Fills `size` bytes with copies of their first `prefix` bytes.
void rh_repeat_prefix(rh_cpu *cpu, void *to, uint64_t prefix, uint64_t size);

#endif
