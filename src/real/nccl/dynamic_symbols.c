#include "real/nccl/dynamic_symbols.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
  CUDA_13 = 13000
};

static void *open_library(const char *folder, const char *name) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s%s%s", folder ? folder : "", folder ? "/" : "", name);
  return dlopen(path, RTLD_NOW);
}

rh_status rh_find_symbol(void *library, const char *name, void *pointer) {
  void *symbol = dlsym(library, name);
  memcpy(pointer, &symbol, sizeof symbol);
  return symbol ? RH_OK
                : RH_FAIL(RH_UNAVAILABLE, "%s; it needs CUDA 12 or 13, and NCCL 2.19 or later",
                          dlerror());
}

// A runtime needs a driver of at least its own major version.
static bool is_too_new_for_driver(void *runtime_13) {
  __typeof__(cudaDriverGetVersion) *get_version;
  int version = CUDA_13;
  rh_status_free(rh_find_symbol(runtime_13, "cudaDriverGetVersion", &get_version));
  return get_version && get_version(&version) == cudaSuccess && version > 0 && version < CUDA_13;
}

// Opens the newest runtime that the driver can run, or else the newest, whose calls then say what
// is wrong.
static void *open_runtime(const char *folder) {
  void *newer = open_library(folder, "libcudart.so.13");
  if (newer && !is_too_new_for_driver(newer))
    return newer;
  void *older = open_library(folder, "libcudart.so.12");
  return older ? older : newer;
}

rh_status rh_nccl_library_load(const char *folder, rh_nccl_library *library) {
  void *cuda = library->runtime = open_runtime(folder);
  if (!cuda)
    return RH_FAIL(RH_UNAVAILABLE,
                   "the CUDA runtime, libcudart.so.13 or .12, is missing: %s; install it, or add "
                   "its folder to LD_LIBRARY_PATH",
                   dlerror());
  void *nccl = open_library(folder, "libnccl.so.2");
  if (!nccl)
    return RH_FAIL(RH_UNAVAILABLE,
                   "NCCL is missing: %s; install it, or add its folder to LD_LIBRARY_PATH",
                   dlerror());
#define FIND_IN_CUDA(name) RH_TRY(rh_find_symbol(cuda, #name, &library->name));
#define FIND_IN_NCCL(name) RH_TRY(rh_find_symbol(nccl, #name, &library->name));
  RH_CUDA_CALLS(FIND_IN_CUDA)
  RH_NCCL_CALLS(FIND_IN_NCCL)
  library->is_lookalike = dlsym(nccl, "rh_attach") != NULL;
  if (library->is_lookalike != (dlsym(cuda, "rh_attach") != NULL))
    return RH_FAIL(
        RH_UNAVAILABLE,
        "one of libcudart and libnccl is the look-alike and one is real; mend LD_LIBRARY_PATH");
  return RH_OK;
}

rh_status rh_nccl_library_load_driver(rh_nccl_library *library) {
  void *driver = library->is_lookalike ? library->runtime : open_library(NULL, "libcuda.so.1");
  if (!driver)
    return RH_FAIL(RH_UNAVAILABLE, "NVIDIA's driver cannot be loaded: %s", dlerror());
#define FIND_IN_DRIVER(name) \
  RH_TRY(rh_find_symbol(driver, library->is_lookalike ? "rh_" #name : #name, &library->name));
  RH_CUDA_DRIVER_CALLS(FIND_IN_DRIVER)
  return RH_OK;
}

rh_status rh_cuda_driver_check(const rh_nccl_library *library, const char *call, CUresult result) {
  const char *text = NULL;
  if (result == CUDA_SUCCESS)
    return RH_OK;
  library->cuGetErrorString(result, &text);
  return RH_FAIL(RH_UNAVAILABLE, "%s: %s", call, text ? text : "unknown error");
}

rh_status rh_cuda_check(const rh_nccl_library *library, const char *call, cudaError_t error) {
  if (error == cudaSuccess)
    return RH_OK;
  return RH_FAIL(error == cudaErrorMemoryAllocation ? RH_RESOURCE_EXHAUSTED : RH_UNAVAILABLE,
                 "%s: %s", call, library->cudaGetErrorString(error));
}

rh_status rh_nccl_failure(const rh_nccl_library *library, const char *call, ncclResult_t result) {
  const bool is_misuse = result == ncclInvalidArgument || result == ncclInvalidUsage;
  return RH_FAIL(is_misuse ? RH_FAILED_PRECONDITION : RH_UNAVAILABLE, "%s: %s. %s", call,
                 library->ncclGetErrorString(result), library->ncclGetLastError(NULL));
}
