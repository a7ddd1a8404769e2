// What follows from a kernel's shape on any backend.
#ifndef RH_RUNTIME_JOB_KERNEL_SHAPE_H
#define RH_RUNTIME_JOB_KERNEL_SHAPE_H

#include "rehearse/operation.h"

#define RH_LARGEST_KERNEL_SIZE ((int64_t)1 << 40)

static inline bool rh_is_f8(rh_type type) {
  return type == RH_F8E4M3 || type == RH_F8E5M2;
}

// The size of an element of a product's result: fp8 gives bf16, and 8-bit integers give 32 bits.
static inline size_t rh_matmul_result_size(rh_type type) {
  return rh_is_f8(type) ? 2 : rh_type_size(type) == 1 ? 4 : rh_type_size(type);
}

// Of its operands and its result.
static inline double rh_matmul_bytes(const rh_kernel_shape *shape) {
  const double m = (double)shape->matmul.m;
  const double n = (double)shape->matmul.n;
  return (double)shape->matmul.batch *
         ((m + n) * (double)shape->matmul.k * (double)rh_type_size(shape->type) +
          m * n * (double)rh_matmul_result_size(shape->type));
}

// A product that converts its input to fp8 reads two bytes of each element, and writes one.
static inline double rh_quantizing_bytes(const rh_kernel_shape *shape) {
  const rh_matmul *sizes = &shape->matmul;
  return rh_is_f8(shape->type) && sizes->quantizes
             ? 3 * (double)sizes->batch * (double)sizes->m * (double)sizes->k
             : 0;
}

// The backward pass computes the scores again, and then four products in place of one.
static inline double rh_flops_of_score(const rh_attention *a) {
  return 2 * (double)(a->is_backward ? 3 * a->head_size + 2 * a->value_size
                                     : a->head_size + a->value_size);
}

#endif
