// The kernels' entry points. nccl.cmake compiles them to PTX, which goes into the program.
#include "real/kernels/threads.h"

static __device__ __forceinline__ rh_nanoseconds global_time() {
  rh_nanoseconds time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

extern "C" __global__ void rh_spin(const rh_spin_arguments task) {
  const rh_nanoseconds start = global_time();
  while (global_time() - start < task.time)
    continue;
}

#define DEFINE_KERNEL(name)                                      \
  extern "C" __global__ void __launch_bounds__(RH_BLOCK_THREADS) \
      rh_##name(const rh_##name##_arguments task) {              \
    name##_thread(&task, blockIdx.x, blockDim.x, threadIdx.x);   \
  }

DEFINE_KERNEL(repeat)
DEFINE_KERNEL(evaluate)
DEFINE_KERNEL(reduce)
