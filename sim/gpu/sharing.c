#include "sim/gpu/sharing.h"

// NCCL's kernels that find no room would wait for others, so kernels always keep this much.
#define LEAST_LEFT 0.25

typedef struct timer {
  rh_task task;
  rh_shared_gpu *gpu;
} timer;

// The event queue can step back for a host that is behind, but a GPU cannot.
static rh_nanoseconds now_of(const rh_shared_gpu *gpu) {
  return gpu->gpus->engine->state.event_queue.latest;
}

static rh_running_kernel *merge(rh_running_kernel *a, rh_running_kernel *b) {
  rh_running_kernel *top;
  rh_running_kernel **link = &top;
  while (a && b) {
    rh_running_kernel *first = a->done_at <= b->done_at ? a : b;
    b = first == a ? b : a;
    a = first->children[1];
    first->children[1] = first->children[0];
    *link = first;
    link = &first->children[0];
  }
  *link = a ? a : b;
  return top;
}

// It is later than the last update, so that a change cannot end a kernel in the same moment.
static rh_nanoseconds first_end(const rh_shared_gpu *gpu) {
  const double time = (gpu->kernels->done_at - gpu->progress) / gpu->speed;
  return rh_time_after(gpu->updated_at, rh_time_of(RH_MAX_OF(time, 1)));
}

static bool is_first_done(const rh_shared_gpu *gpu) {
  return gpu->kernels && first_end(gpu) <= now_of(gpu);
}

static rh_status on_timer(rh_engine *engine, rh_task *task);

// A kernel that is not overdue has its own task to come.
static rh_status set_timer(rh_shared_gpu *gpu) {
  if (!gpu->kernels || !gpu->kernels->is_overdue)
    return RH_OK;
  const rh_nanoseconds time = first_end(gpu);
  if (gpu->timer && gpu->timer->time <= time)
    return RH_OK;
  rh_engine *engine = gpu->gpus->engine;
  timer *added;
  RH_TRY(RH_TAKE(&gpu->gpus->timers, &engine->state.arena, added));
  *added = (timer){{.run = on_timer}, gpu};
  gpu->timer = &added->task;
  return rh_engine_schedule(engine, &added->task, time);
}

static rh_status on_timer(rh_engine *engine, rh_task *task) {
  (void)engine;
  rh_shared_gpu *gpu = RH_CONTAINER(task, timer, task)->gpu;
  const bool is_stale = task != gpu->timer;
  rh_pool_give(&gpu->gpus->timers, task);
  if (is_stale)
    return RH_OK;
  gpu->timer = NULL;
  return is_first_done(gpu) ? rh_gpu_update(gpu) : set_timer(gpu);
}

// A kernel that ends at this very time leaves first, whether or not its task has run.
static rh_status catch_up(rh_shared_gpu *gpu) {
  const rh_nanoseconds now = now_of(gpu);
  while (is_first_done(gpu)) {
    rh_running_kernel *done = gpu->kernels;
    gpu->kernels = merge(done->children[0], done->children[1]);
    gpu->kernel_sms -= done->share.sms;
    gpu->kernel_memory -= done->share.memory;
    done->is_done = true;
    if (done->is_overdue)
      RH_TRY(rh_engine_schedule(gpu->gpus->engine, done->end, now));
  }
  assert(gpu->kernels || (gpu->kernel_sms == 0 && gpu->kernel_memory == 0));
  gpu->progress = gpu->kernels ? gpu->progress + (double)(now - gpu->updated_at) * gpu->speed : 0;
  gpu->updated_at = now;
  return RH_OK;
}

static double speed_within(uint64_t asked, double taken) {
  const double left = RH_MAX_OF(1 - taken, LEAST_LEFT) * RH_WHOLE_SHARE;
  return (double)asked > left ? left / (double)asked : 1;
}

static rh_status set_speed(rh_shared_gpu *gpu) {
  const double transfers =
      RH_MIN_OF((double)gpu->transfer_memory / RH_WHOLE_SHARE, gpu->gpus->most_transfer_memory);
  const double by_sms =
      speed_within(gpu->kernel_sms, (double)gpu->channels * gpu->gpus->channel_share);
  const double by_memory = speed_within(gpu->kernel_memory, transfers);
  gpu->speed = RH_MIN_OF(by_sms, by_memory);
  assert(gpu->speed > 0 && gpu->speed <= 1);
  return set_timer(gpu);
}

rh_status rh_gpu_update(rh_shared_gpu *gpu) {
  RH_TRY(catch_up(gpu));
  return set_speed(gpu);
}

rh_status rh_gpu_start_kernel(rh_shared_gpu *gpu, rh_gpu_share share, rh_task *end,
                              rh_running_kernel **kernel) {
  const rh_nanoseconds time = end->time - now_of(gpu);
  *kernel = NULL;
  if (time <= 0 || (!share.sms && !share.memory))
    return RH_OK;
  RH_TRY(RH_TAKE(&gpu->gpus->kernels, &gpu->gpus->engine->state.arena, *kernel));
  RH_TRY(catch_up(gpu));
  **kernel = (rh_running_kernel){.end = end, share, gpu->progress + (double)time};
  gpu->kernels = merge(gpu->kernels, *kernel);
  gpu->kernel_sms += share.sms;
  gpu->kernel_memory += share.memory;
  return set_speed(gpu);
}

rh_status rh_gpu_finish_kernel(rh_shared_gpu *gpu, rh_running_kernel *kernel, bool *is_over) {
  if (is_first_done(gpu))
    RH_TRY(rh_gpu_update(gpu));
  *is_over = kernel->is_done;
  kernel->is_overdue = !kernel->is_done;
  if (kernel->is_overdue)
    return set_timer(gpu);
  rh_pool_give(&gpu->gpus->kernels, kernel);
  return RH_OK;
}
