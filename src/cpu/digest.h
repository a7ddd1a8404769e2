// The digest, sample and statistics that a result keeps of a buffer.
#ifndef RH_CPU_DIGEST_H
#define RH_CPU_DIGEST_H

#include "base/map.h"
#include "cpu/cpu.h"
#include "rehearse/result.h"

typedef struct rh_typed_array {
  rh_type type;
  const void *elements;
  uint64_t count;
  rh_key digest;
} rh_typed_array;

// Sets the digests of one or more arrays. XXH3 reads an array in order, so each takes one core.
void rh_digest(rh_cpu *cpu, rh_typed_array *arrays, size_t count);

// Fills in `contents`, with a copy of every element, or else with a sample and stretches.
rh_status rh_summarize(rh_cpu *cpu, rh_arena *arena, rh_typed_array array, bool keeps_all,
                       rh_contents *contents);

#endif
