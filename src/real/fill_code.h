// Compiles the values of fills for the stack machine of the kernel `evaluate`.
#ifndef RH_REAL_FILL_CODE_H
#define RH_REAL_FILL_CODE_H

#include "real/kernels/arguments.h"
#include "runtime/job/values.h"

// Start with `{arena}`.
typedef struct rh_fill_code {
  rh_arena *arena;
  RH_VECTOR(rh_instruction) instructions;
  rh_map depths; // by expression: the numbers that it needs on the stack at once
} rh_fill_code;

// A fill that needs no code has equal elements, and the host computes one.
static inline bool rh_fill_needs_code(const rh_values *values) {
  return !values->expression || values->expression->reads & RH_BY_INDEX;
}

// Compiles the values for the device that has these variables. Its launches pass `*table` to the
// kernel.
rh_status rh_fill_code_add(rh_fill_code *code, const rh_values *values,
                           const int64_t variables[RH_VARIABLE_LOOPS], uint32_t *table);

#endif
