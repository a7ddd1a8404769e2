// Real GPUs, through the CUDA runtime and NCCL.
#ifndef RH_REAL_NCCL_DRIVER_H
#define RH_REAL_NCCL_DRIVER_H

#include "real/driver.h"
#include "real/nccl/dynamic_symbols.h"
#include "real/nccl/features.h"
#include "real/nccl/matmul.h"

typedef struct rh_nccl_reduction {
  ncclDataType_t type;
  ncclRedOp_t op;
  uint32_t parts; // how many of NCCL's elements make one: 2 for a complex type
} rh_nccl_reduction;

typedef struct rh_nccl_driver {
  rh_driver base;
  rh_nccl_library library;
  rh_cublas_library cublas;
  rh_nccl_reduction reductions[RH_TYPE_COUNT][RH_REDUCTION_COUNT];
  int gpu_count;
  char gpu_name[256]; // this and the capability are of the first GPU
  rh_nccl_features features;
  int driver_version;
  int cuda_version;
} rh_nccl_driver;

// A GPU's UUID is the same in every process, whatever its ordinal there.
typedef struct rh_gpu_uuid {
  char bytes[16];
} rh_gpu_uuid;

// The kernels, as PTX. It is empty in a build without nvcc.
extern const char rh_kernel_image[];

static inline const rh_nccl_library *rh_nccl_library_of(const rh_driver *driver) {
  return &((const rh_nccl_driver *)driver)->library;
}

// RH_UNAVAILABLE with the cause, if a library or a GPU is missing. `folder` is as for the library.
// What the driver allocates is left to the end of the process, since freeing can wait for a hung
// GPU.
rh_status rh_nccl_driver_open(const char *folder, rh_nccl_driver *driver);

rh_status rh_nccl_gpu_uuid(const rh_nccl_driver *driver, int ordinal, rh_gpu_uuid *uuid);

// Sets the environment in which NCCL takes this process for a node of its own, and so lets it share
// a GPU with other ranks. It must come before the first communicator.
void rh_nccl_share_gpu(uint32_t worker);

#endif
