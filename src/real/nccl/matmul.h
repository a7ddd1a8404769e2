// The nccl driver's matrix products, by cuBLASLt, which is loaded only for a job that has one.
#ifndef RH_REAL_NCCL_MATMUL_H
#define RH_REAL_NCCL_MATMUL_H

#include "real/driver.h"
#include "real/nccl/cublas_abi.h"
#include "real/nccl/dynamic_symbols.h"

typedef struct rh_cublas_library {
  RH_CUBLAS_CALLS(RH_CALL_POINTER)
  bool is_loaded;
} rh_cublas_library;

// Entries of the driver's table.
rh_status rh_nccl_plan_matmul(rh_driver *driver, rh_arena *arena, const rh_kernel_shape *shape,
                              void **state, const void **plan);
rh_status rh_nccl_matmul(rh_driver *driver, void *stream, const void *plan,
                         const rh_matmul_memory *memory);

#endif
