// Loads and launches this project's own kernels, whose source is compiled in for the CPU.
#include <stdlib.h>

#include "mock/lookalike/cudart/capture.h"
#include "real/kernels/cpu.h"

enum {
  MOST_BLOCK_THREADS = 1024
};

struct CUmod_st {
  const rh_gpu *gpu;
  const char *ptx; // NULL in a build without nvcc
};

struct CUfunc_st {
  const rh_gpu *gpu;
  const rh_cpu_kernel *kernel;
};

// The two APIs give the errors that can arise here the same numbers.
static CUresult leave(rh_lookalike *state, int result) {
  return (CUresult)rh_lookalike_leave(state, result);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  rh_lookalike *state = rh_lookalike_state();
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, *module, 1));
  **module = (struct CUmod_st){rh_current_gpu(state), rh_keep_text(state, image)};
  rh_add_handle(state, RH_HANDLE_MODULE, *module);
  return leave(state, (int)rh_check_unsafe_call());
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  rh_lookalike *state = rh_lookalike_state();
  const bool is_in_module = !module->ptx || strstr(module->ptx, rh_format(".entry %s(", name).text);
  for (size_t i = 0; is_in_module && i < RH_KERNEL_COUNT; i++) {
    if (strcmp(rh_cpu_kernels[i].name, name) != 0)
      continue;
    RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, *function, 1));
    **function = (struct CUfunc_st){module->gpu, &rh_cpu_kernels[i]};
    rh_add_handle(state, RH_HANDLE_FUNCTION, *function);
    return leave(state, CUDA_SUCCESS);
  }
  return leave(state, CUDA_ERROR_NOT_FOUND);
}

static void run(rh_stream_callback *callback) {
  const rh_cpu_launch *launch = callback->from;
  if (launch->kernel != RH_KERNEL_SPIN)
    rh_cpu_launch_run(launch);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra) {
  rh_lookalike *state = rh_lookalike_state();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  if (!stream || stream->gpu != function->gpu || stream->gpu != rh_current_gpu(state))
    return leave(state, CUDA_ERROR_INVALID_HANDLE);
  if (grid_x == 0 || grid_x > INT32_MAX || block_x == 0 || block_x > MOST_BLOCK_THREADS ||
      grid_y != 1 || grid_z != 1 || block_y != 1 || block_z != 1 || shared_bytes || extra)
    return leave(state, CUDA_ERROR_INVALID_VALUE);
  rh_cpu_launch *launch = malloc(sizeof *launch);
  RH_CHECK_OR_EXIT(state, rh_allocated(launch));
  rh_cpu_launch_set(launch, function->kernel, (rh_grid){grid_x, block_x},
                    rh_borrow(state, *arguments, function->kernel->argument_size));
  const rh_stream_callback callback = {
      run, .hold = launch->kernel == RH_KERNEL_SPIN ? launch->arguments.spin.time : 0,
      .node_type = cudaGraphNodeTypeKernel, .from = launch, .owned = launch};
  return leave(state, (int)rh_stream_add_callback(state, stream, callback));
}
