// Fill, copy, combine and compute, made of copies and host functions. With no device code of its
// own the backend needs no CUDA compiler, but only a copy's and a compute's times mean anything.
#include <math.h>
#include <time.h>

#include "base/units.h"
#include "host/reduce.h"
#include "real/launch.h"

// A sleep can overrun by this much, so the end of a compute is spent spinning.
#define SLEEP_MARGIN (200 * RH_MICROSECOND)

// How soon a compute notices that its run was stopped.
#define LONGEST_SLEEP (RH_SECOND / 20)

static uint64_t bytes_of(const rh_launch *launch) {
  return launch->operation.count * rh_type_size(launch->operation.type);
}

static void fill_staged(void *argument) {
  rh_launch *launch = argument;
  launch->failure = rh_fill_write(&launch->operation.fill, launch->operation.type,
                                  &launch->operation.out, launch->staged);
}

static void combine_staged(void *argument) {
  const rh_launch *launch = argument;
  const rh_operation *operation = &launch->operation;
  const void *inputs[] = {launch->staged, launch->staged + bytes_of(launch)};
  void *output = launch->staged;
  rh_reduce(NULL, &(rh_reduce_task){operation->type, operation->op, operation->count, inputs, 2, 0,
                                    &output, 1});
}

static void occupy(void *argument) {
  const rh_launch *launch = argument;
  const rh_real_backend *real = rh_real_of(launch->stream->base.host);
  rh_nanoseconds left = launch->operation.time;
  const rh_nanoseconds end = rh_time_after(rh_host_time(), left);
  for (; left > 0 && !real->is_stopping; left = end - rh_host_time())
    if (left > SLEEP_MARGIN)
      nanosleep(&(struct timespec){0, RH_LESSER(left - SLEEP_MARGIN, LONGEST_SLEEP)}, NULL);
}

static rh_status enqueue_copy(rh_real_backend *real, rh_launch *launch) {
  const rh_operation *operation = &launch->operation;
  void *stream = launch->stream->handle;
  char *from = operation->in.address;
  if (rh_operation_overlaps(operation, (rh_rank){0})) {
    RH_TRY(rh_launch_scratch(real, launch, false, bytes_of(launch), &from));
    RH_TRY(RH_DRIVER(real, copy, stream, from, operation->in.address, bytes_of(launch)));
  }
  return from == operation->out.address
             ? RH_OK
             : RH_DRIVER(real, copy, stream, operation->out.address, from, bytes_of(launch));
}

rh_status rh_enqueue_kernel(rh_real_backend *real, rh_launch *const *launches, size_t count,
                            void *argument) {
  (void)count;
  (void)argument;
  rh_launch *launch = launches[0];
  rh_operation *operation = &launch->operation;
  void *stream = launch->stream->handle;
  const uint64_t bytes = bytes_of(launch);
  if (operation->kind == RH_THUNK_COMPUTE) {
    if (operation->time == RH_NEVER)
      operation->time = rh_time_of(1e9 * fmax(operation->flops / real->setup.flops,
                                              operation->bytes / real->setup.memory_bandwidth));
    return RH_DRIVER(real, call, stream, occupy, launch);
  }
  if (operation->kind == RH_THUNK_COPY)
    return enqueue_copy(real, launch);
  const bool combines = operation->kind == RH_THUNK_COMBINE;
  RH_TRY(rh_launch_scratch(real, launch, true, combines ? 2 * bytes : bytes, &launch->staged));
  if (combines) {
    RH_TRY(RH_DRIVER(real, copy, stream, launch->staged, operation->out.address, bytes));
    RH_TRY(RH_DRIVER(real, copy, stream, launch->staged + bytes, operation->in.address, bytes));
  }
  RH_TRY(RH_DRIVER(real, call, stream, combines ? combine_staged : fill_staged, launch));
  return RH_DRIVER(real, copy, stream, operation->out.address, launch->staged, bytes);
}
