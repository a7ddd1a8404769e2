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

static rh_status on_timer(rh_engine *engine, rh_task *task);

static rh_status set_timer(rh_shared_gpu *gpu, rh_nanoseconds time) {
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
  rh_shared_gpu *gpu = RH_CONTAINER(task, timer, task)->gpu;
  const bool is_stale = task != gpu->timer;
  rh_pool_give(&gpu->gpus->timers, task);
  if (is_stale)
    return RH_OK;
  gpu->timer = NULL;
  for (rh_running_kernel *kernel = gpu->kernels; kernel; kernel = kernel->next) {
    if (!kernel->is_overdue)
      continue;
    kernel->is_overdue = kernel->ends_at > now_of(gpu);
    RH_TRY(kernel->is_overdue ? set_timer(gpu, kernel->ends_at)
                              : rh_engine_schedule(engine, kernel->end, kernel->ends_at));
  }
  return RH_OK;
}

static double speed_within(uint64_t asked, double taken) {
  const double left = RH_MAX_OF(1 - taken, LEAST_LEFT) * RH_WHOLE_SHARE;
  return (double)asked > left ? left / (double)asked : 1;
}

// A kernel that ends at this very time is left alone, whether or not its task has run.
static void catch_up(rh_shared_gpu *gpu, rh_nanoseconds now) {
  for (rh_running_kernel *kernel = gpu->kernels; kernel; kernel = kernel->next)
    if (kernel->ends_at > now)
      kernel->remaining -= (double)(now - gpu->updated_at) * gpu->speed;
  gpu->updated_at = now;
}

static double speed_of(const rh_shared_gpu *gpu, rh_nanoseconds now) {
  uint64_t sms = 0;
  uint64_t memory = 0;
  for (const rh_running_kernel *kernel = gpu->kernels; kernel; kernel = kernel->next) {
    sms += kernel->ends_at > now ? kernel->share.sms : 0;
    memory += kernel->ends_at > now ? kernel->share.memory : 0;
  }
  const double transfers =
      RH_MIN_OF((double)gpu->transfer_memory / RH_WHOLE_SHARE, gpu->gpus->most_transfer_memory);
  const double by_sms = speed_within(sms, (double)gpu->channels * gpu->gpus->channel_share);
  const double by_memory = speed_within(memory, transfers);
  return RH_MIN_OF(by_sms, by_memory);
}

rh_status rh_gpu_update(rh_shared_gpu *gpu) {
  const rh_nanoseconds now = now_of(gpu);
  catch_up(gpu, now);
  gpu->speed = speed_of(gpu, now);
  assert(gpu->speed > 0 && gpu->speed <= 1);
  for (rh_running_kernel *kernel = gpu->kernels; kernel; kernel = kernel->next) {
    if (kernel->ends_at <= now)
      continue;
    kernel->ends_at = rh_time_after(now, rh_time_of(RH_MAX_OF(kernel->remaining / gpu->speed, 1)));
    if (kernel->is_overdue)
      RH_TRY(set_timer(gpu, kernel->ends_at));
  }
  return RH_OK;
}

rh_status rh_gpu_start_kernel(rh_shared_gpu *gpu, rh_gpu_share share, rh_task *end,
                              rh_running_kernel **kernel) {
  const rh_nanoseconds now = now_of(gpu);
  *kernel = NULL;
  if (!share.sms && !share.memory)
    return RH_OK;
  RH_TRY(RH_TAKE(&gpu->gpus->kernels, &gpu->gpus->engine->state.arena, *kernel));
  catch_up(gpu, now);
  **kernel = (rh_running_kernel){gpu->kernels, end, share, (double)(end->time - now), end->time};
  gpu->kernels = *kernel;
  return rh_gpu_update(gpu);
}

rh_status rh_gpu_finish_kernel(rh_shared_gpu *gpu, rh_running_kernel *kernel, bool *is_over) {
  *is_over = kernel->ends_at <= now_of(gpu);
  if (!*is_over) {
    kernel->is_overdue = true;
    return set_timer(gpu, kernel->ends_at);
  }
  rh_running_kernel **link = &gpu->kernels;
  while (*link != kernel)
    link = &(*link)->next;
  *link = kernel->next;
  rh_pool_give(&gpu->gpus->kernels, kernel);
  return gpu->kernels ? rh_gpu_update(gpu) : RH_OK;
}
