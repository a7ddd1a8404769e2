// What follows from a kernel's shape on any backend.
#ifndef RH_RUNTIME_JOB_KERNEL_SHAPE_H
#define RH_RUNTIME_JOB_KERNEL_SHAPE_H

#include "rehearse/operation.h"

static inline bool rh_is_f8(rh_type type) {
  return type == RH_F8E4M3 || type == RH_F8E5M2;
}

// A product that converts its input to fp8 reads two bytes of each element, and writes one.
static inline double rh_quantizing_bytes(const rh_kernel_shape *shape) {
  const rh_matmul *sizes = &shape->matmul;
  return rh_is_f8(shape->type) && sizes->quantizes
             ? 3 * (double)sizes->batch * (double)sizes->m * (double)sizes->k
             : 0;
}

#endif
