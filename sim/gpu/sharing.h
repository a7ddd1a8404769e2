// Work that runs on one GPU at the same time shares its SMs and its memory bandwidth. NCCL takes
// its part first and keeps its speed. If the kernels ask for more of either than is left, all are
// slowed to one fraction of their own speed. A kernel that is never slowed costs no extra event.
//
// Shares are integers, and the kernels' progress is brought up to date before each change. So no
// time depends on the order of simultaneous events.
#ifndef RH_SIM_GPU_SHARING_H
#define RH_SIM_GPU_SHARING_H

#include "mock/engine/call.h"

typedef struct rh_running_kernel {
  struct rh_running_kernel *children[2]; // in a skew heap, by `done_at`
  rh_task *end;
  rh_gpu_share share;
  double done_at;  // the GPU's `progress` at which it ends
  bool is_done;    // it has left the heap
  bool is_overdue; // `end` has come, and waits to be scheduled again
} rh_running_kernel;

// What all GPUs of a run have in common.
typedef struct rh_shared_gpus {
  rh_engine *engine;
  double channel_share;        // of the SMs
  double most_transfer_memory; // the share of the memory bandwidth that a GPU's links can keep busy
  rh_pool kernels;
  rh_pool timers;
} rh_shared_gpus;

// Start with `{gpus}`.
typedef struct rh_shared_gpu {
  rh_shared_gpus *gpus;
  rh_running_kernel *kernels; // the one that ends first is at the top
  uint64_t kernel_sms;        // the sums of their shares
  uint64_t kernel_memory;
  int64_t channels;        // of NCCL's kernels that have started
  int64_t transfer_memory; // the shares of the transfers that are under way
  double speed;            // 1 is as if alone
  double progress; // how long the work of a kernel that ran throughout would have taken alone
  rh_nanoseconds updated_at;
  const rh_task *timer; // for the first kernel's end, if that is overdue; or NULL
} rh_shared_gpu;

// Turns a fraction from 0 to 1 into a share.
static inline uint32_t rh_share_of(double fraction) {
  return (uint32_t)(RH_MIN_OF(fraction, 1) * RH_WHOLE_SHARE);
}

// Starts a kernel whose `end` is already scheduled, for when it would end alone. If it has no
// share, it keeps that time, and `*kernel` is NULL.
rh_status rh_gpu_start_kernel(rh_shared_gpu *gpu, rh_gpu_share share, rh_task *end,
                              rh_running_kernel **kernel);

// The kernel's `end` calls this first. If the kernel was slowed, it is not over, and `end` will run
// again. Otherwise the kernel is freed.
rh_status rh_gpu_finish_kernel(rh_shared_gpu *gpu, rh_running_kernel *kernel, bool *is_over);

// Gives the kernels their speed after a change.
rh_status rh_gpu_update(rh_shared_gpu *gpu);

// Negative amounts give back what was taken.
static inline rh_status rh_gpu_take(rh_shared_gpu *gpu, int64_t channels, int64_t memory_share) {
  gpu->channels += channels;
  gpu->transfer_memory += memory_share;
  assert(gpu->channels >= 0 && gpu->transfer_memory >= 0);
  return gpu->kernels ? rh_gpu_update(gpu) : RH_OK;
}

#endif
