#include "real/launch.h"

#include <string.h>

#include "runtime/site.h"

enum {
  SCRATCH_ALIGNMENT = 256,
  SMALLEST_SCRATCH = 1 << 16
};

rh_status rh_launch_prepare(rh_stream *stream, const rh_operation *operation, rh_launch **launch) {
  rh_real_backend *real = rh_real_of(stream->host);
  rh_real_stream *own = (rh_real_stream *)stream;
  rh_launch *taken = own->spare;
  if (taken)
    own->spare = taken->next;
  else
    RH_TRY(RH_NEW(&real->arena, taken, 1));
  taken->next = NULL;
  taken->stream = own;
  taken->gathered = NULL;
  taken->operation = *operation;
  taken->op = (rh_op){
      .site = operation->site,
      .device = stream->host->device->id,
      .stream = stream->name,
      .bytes =
          RH_GREATER(operation->in.count, operation->out.count) * rh_type_size(operation->type),
      .enqueued = rh_real_now(real),
      .arrived = RH_NEVER,
  };
  if (operation->kind == RH_THUNK_FILL)
    taken->operation.fill.variables = memcpy(taken->variables, operation->fill.variables,
                                             operation->fill.variable_count * sizeof(int64_t));
  if (operation->kind == RH_THUNK_RAGGED_ALL_TO_ALL)
    memcpy(taken->tables, operation->others, sizeof taken->tables);
  *launch = taken;
  return RH_OK;
}

static rh_status mark_start(rh_real_backend *real, rh_launch *launch) {
  if (!launch->end) {
    RH_TRY(RH_DRIVER(real, create_event, &launch->start));
    RH_TRY(RH_DRIVER(real, create_event, &launch->end));
  }
  launch->stream->on_device.used = launch->stream->staging.used = 0;
  return RH_DRIVER(real, record, launch->stream->handle, launch->start);
}

static rh_status enqueue_timed(rh_real_backend *real, rh_launch *const *launches, size_t count,
                               rh_enqueuer *enqueue, void *argument) {
  RH_TRY(RH_DRIVER(real, select,
                   ((const rh_real_device *)launches[0]->stream->base.host->device)->ordinal));
  for (size_t i = 0; i < count; i++)
    RH_TRY(mark_start(real, launches[i]));
  RH_TRY(enqueue(real, launches, count, argument));
  for (size_t i = 0; i < count; i++)
    RH_TRY(RH_DRIVER(real, record, launches[i]->stream->handle, launches[i]->end));
  return RH_OK;
}

rh_status rh_launch_submit(rh_real_backend *real, rh_launch *const *launches, size_t count,
                           rh_enqueuer *enqueue, void *argument) {
  if (count == 0)
    return RH_OK;
  RH_TRY(RH_UNLOCKED(real, enqueue_timed(real, launches, count, enqueue, argument)));
  for (size_t i = 0; i < count; i++) {
    rh_real_stream *stream = launches[i]->stream;
    *(stream->last ? &stream->last->next : &stream->first) = launches[i];
    stream->last = launches[i];
    ((rh_real_host *)stream->base.host)->progress.enqueued = launches[i]->op.site;
  }
  return RH_OK;
}

// Memory that has become too small is left as it is: work may still use it, and freeing would wait
// for the whole device.
rh_status rh_launch_scratch(rh_real_backend *real, const rh_launch *launch, bool is_staging,
                            uint64_t bytes, char **memory) {
  rh_scratch *scratch = is_staging ? &launch->stream->staging : &launch->stream->on_device;
  bytes = (bytes / SCRATCH_ALIGNMENT + 1) * SCRATCH_ALIGNMENT;
  if (scratch->used + bytes > scratch->size) {
    const uint64_t size = RH_GREATER(RH_GREATER(bytes, 2 * scratch->size), SMALLEST_SCRATCH);
    void *larger;
    RH_TRY(RH_DRIVER(real, allocate, size, is_staging, &larger));
    *scratch = (rh_scratch){.memory = larger, .size = size};
  }
  *memory = scratch->memory + scratch->used;
  scratch->used += bytes;
  return RH_OK;
}

rh_status rh_real_launch_kernel(rh_stream *stream, const rh_operation *operation) {
  rh_launch *launch;
  RH_TRY(rh_launch_prepare(stream, operation, &launch));
  return rh_launch_submit(rh_real_of(stream->host), &launch, 1, rh_enqueue_kernel, NULL);
}

static rh_status enqueue_wait(rh_real_backend *real, rh_launch *const *launches, size_t count,
                              void *event) {
  (void)count;
  return RH_DRIVER(real, wait, launches[0]->stream->handle, event);
}

rh_status rh_real_launch_wait(rh_stream *stream, rh_event *event, const rh_site *site) {
  rh_launch *launch;
  RH_TRY(rh_launch_prepare(stream, &(rh_operation){.kind = RH_THUNK_WAIT, .site = *site}, &launch));
  return rh_launch_submit(rh_real_of(stream->host), &launch, 1, enqueue_wait,
                          ((rh_real_event *)event)->handle);
}

// Times the launches from `first` to `last` that have finished, and counts them.
static rh_status time_finished(rh_real_backend *real, rh_launch *first, const rh_launch *last,
                               size_t *count) {
  const rh_real_device *device = (rh_real_device *)first->stream->base.host->device;
  RH_TRY(RH_DRIVER(real, select, device->ordinal));
  for (rh_launch *launch = first; launch; launch = launch == last ? NULL : launch->next) {
    bool has_passed;
    rh_nanoseconds offset;
    rh_nanoseconds duration;
    RH_TRY(RH_DRIVER(real, has_passed, launch->end, &has_passed));
    if (!has_passed)
      break;
    RH_TRY(RH_DRIVER(real, elapsed, device->origin, launch->start, &offset));
    RH_TRY(RH_DRIVER(real, elapsed, launch->start, launch->end, &duration));
    launch->op.started = device->origin_time + offset;
    launch->op.finished = launch->op.started + duration;
    ++*count;
  }
  return RH_OK;
}

rh_status rh_real_reap(rh_real_backend *real, rh_real_stream *stream) {
  rh_launch *first = stream->first;
  const rh_launch *last = stream->last;
  size_t count = 0;
  if (first)
    RH_TRY(RH_UNLOCKED(real, time_finished(real, first, last, &count)));
  for (; count > 0 && stream->first; count--) {
    rh_launch *launch = stream->first;
    stream->first = launch->next;
    if (!stream->first)
      stream->last = NULL;
    RH_TRY(rh_site_blame(launch->failure, launch->op.site, launch->op.device));
    RH_TRY(rh_result_add_op(real->result, &launch->op));
    launch->next = stream->spare;
    stream->spare = launch;
  }
  return RH_OK;
}
