// With NVIDIA's headers this compiles only if what the driver declares or assumes is theirs.
#define RH_VENDOR_HEADERS
#include <cuda_runtime_api.h>
#include <stddef.h>

#include "real/nccl/kernel_abi.h"

#if __has_include(<cublasLt.h>)
#include "real/nccl/cublas_abi.h"
#endif

_Static_assert(offsetof(struct cudaDeviceProp, uuid) == 256 && sizeof(cudaUUID_t) == 16,
               "a GPU's UUID follows its name");
