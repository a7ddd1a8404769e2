// Runs a kernel's threads one after another, on the CPU. It is a header because the look-alike's
// libraries are linked without this layer.
#ifndef RH_REAL_KERNELS_CPU_H
#define RH_REAL_KERNELS_CPU_H

#include <assert.h>

#include "real/kernels/threads.h"

typedef struct rh_cpu_kernel {
  rh_kernel kernel;
  const char *name;
  size_t argument_size;
} rh_cpu_kernel;

#define RH_CPU_KERNEL(name, NAME) {RH_KERNEL_##NAME, "rh_" #name, sizeof(rh_##name##_arguments)},
static const rh_cpu_kernel rh_cpu_kernels[RH_KERNEL_COUNT] = {RH_KERNELS(RH_CPU_KERNEL)};

#define RH_ARGUMENTS_MEMBER(name, NAME) rh_##name##_arguments name;
typedef struct rh_cpu_launch {
  rh_kernel kernel;
  rh_grid grid;
  union {
    RH_KERNELS(RH_ARGUMENTS_MEMBER)
  } arguments;
} rh_cpu_launch;

static inline void rh_cpu_launch_set(rh_cpu_launch *launch, const rh_cpu_kernel *kernel,
                                     rh_grid grid, const void *arguments) {
  launch->kernel = kernel->kernel;
  launch->grid = grid;
  memcpy(&launch->arguments, arguments, kernel->argument_size);
}

// A spin kernel would take a core from the other streams, so the caller sleeps instead of running
// it.
static inline void rh_cpu_launch_run(const rh_cpu_launch *launch) {
  const uint32_t threads = launch->grid.threads;
  assert(launch->kernel != RH_KERNEL_SPIN);
  for (uint32_t block = 0; block < launch->grid.blocks; block++) {
    for (uint32_t thread = 0; thread < threads; thread++) {
      if (launch->kernel == RH_KERNEL_REPEAT)
        repeat_thread(&launch->arguments.repeat, block, threads, thread);
      else if (launch->kernel == RH_KERNEL_EVALUATE)
        evaluate_thread(&launch->arguments.evaluate, block, threads, thread);
      else
        reduce_thread(&launch->arguments.reduce, block, threads, thread);
    }
  }
}

#endif
