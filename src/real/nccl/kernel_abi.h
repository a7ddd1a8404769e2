// The part of CUDA's driver API that loads and launches kernels. The runtime API has had a way to
// load them only since CUDA 12.8. As with abi.h, a test compiles this with RH_VENDOR_HEADERS.
#ifndef RH_REAL_NCCL_KERNEL_ABI_H
#define RH_REAL_NCCL_KERNEL_ABI_H

// clang-format off
#define RH_CUDA_DRIVER_RESULTS(X) \
  X(CUDA_SUCCESS, 0) X(CUDA_ERROR_INVALID_VALUE, 1) X(CUDA_ERROR_INVALID_HANDLE, 400) \
  X(CUDA_ERROR_NOT_FOUND, 500)

#define RH_CUDA_DRIVER_CALLS(X) \
  X(cuGetErrorString) X(cuModuleLoadData) X(cuModuleGetFunction) X(cuLaunchKernel)
// clang-format on

#ifdef RH_VENDOR_HEADERS

#include <cuda.h>

#define RH_DRIVER_CONSTANT(name, value) _Static_assert((name) == (value), #name);
RH_CUDA_DRIVER_RESULTS(RH_DRIVER_CONSTANT)

#else

#define RH_DRIVER_CONSTANT(name, value) name = (value),
typedef enum {
  RH_CUDA_DRIVER_RESULTS(RH_DRIVER_CONSTANT)
} CUresult;

typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUstream_st *CUstream;

#endif

CUresult cuGetErrorString(CUresult error, const char **text);
CUresult cuModuleLoadData(CUmodule *module, const void *image);
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name);
CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra);

// The look-alike's client has them under these names. It can run no kernels but this project's,
// so other programs must not find them.
#define RH_LOOKALIKE_DRIVER_CALL(name) __typeof__(name) rh_##name;
RH_CUDA_DRIVER_CALLS(RH_LOOKALIKE_DRIVER_CALL)

#endif
