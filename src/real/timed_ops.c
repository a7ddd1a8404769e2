#include "real/timed_ops.h"

#include <assert.h>

rh_status rh_timed_op_take(rh_real_backend *real, rh_real_stream *stream, const rh_site *site,
                           rh_timed_op **timed) {
  rh_timed_op *taken = stream->free_ops;
  if (taken)
    stream->free_ops = taken->next;
  else
    RH_TRY(RH_NEW(&real->arena, taken, 1));
  taken->next = NULL;
  taken->stream = stream;
  taken->op = (rh_op){.site = *site,
                      .device = stream->base.host->device->id,
                      .stream = stream->base.name,
                      .enqueued = rh_real_now(real),
                      .arrived = RH_NEVER};
  *timed = taken;
  return RH_OK;
}

void rh_timed_op_release(rh_timed_op *timed) {
  assert(timed != timed->stream->first && timed != timed->stream->free_ops);
  timed->next = timed->stream->free_ops;
  timed->stream->free_ops = timed;
}

rh_status rh_timed_op_create_events(rh_real_backend *real, rh_timed_op *timed) {
  if (timed->end)
    return RH_OK;
  RH_TRY(RH_DRIVER(real, create_event, &timed->start));
  return RH_DRIVER(real, create_event, &timed->end);
}

static rh_status record_start(rh_real_backend *real, rh_timed_op *timed) {
  RH_TRY(rh_timed_op_create_events(real, timed));
  return RH_DRIVER(real, record, timed->stream->handle, timed->start);
}

rh_status rh_timed_op_begin(rh_real_backend *real, rh_real_stream *stream, const rh_site *site,
                            rh_timed_op **timed) {
  RH_TRY(rh_timed_op_take(real, stream, site, timed));
  return RH_UNLOCKED(real, record_start(real, *timed));
}

rh_status rh_timed_op_end(rh_real_backend *real, rh_timed_op *timed) {
  RH_TRY(RH_UNLOCKED(real, RH_DRIVER(real, record, timed->stream->handle, timed->end)));
  rh_timed_op_add_pending(timed);
  return RH_OK;
}

void rh_timed_op_add_pending(rh_timed_op *timed) {
  rh_real_stream *stream = timed->stream;
  assert(!timed->next && timed != stream->last && !stream->first == !stream->last);
  *(stream->last ? &stream->last->next : &stream->first) = timed;
  stream->last = timed;
}

rh_status rh_spans_close(rh_real_backend *real, const rh_real_host *host) {
  for (size_t i = 0; i < host->streams.count; i++) {
    rh_real_stream *stream = host->streams.items[i];
    if (stream->span)
      RH_TRY(rh_timed_op_end(real, stream->span));
    stream->span = NULL;
  }
  return RH_OK;
}

// Times the ops from `first` to `last` that have finished, and counts them.
static rh_status time_finished(rh_real_backend *real, const rh_real_device *device,
                               rh_timed_op *first, const rh_timed_op *last, size_t *count) {
  RH_TRY(RH_DRIVER(real, select, device->ordinal));
  for (rh_timed_op *timed = first; timed; timed = timed == last ? NULL : timed->next) {
    bool has_passed;
    rh_nanoseconds offset;
    rh_nanoseconds duration;
    RH_TRY(RH_DRIVER(real, has_passed, timed->end, &has_passed));
    if (!has_passed)
      break;
    RH_TRY(RH_DRIVER(real, elapsed, device->origin, timed->start, &offset));
    RH_TRY(RH_DRIVER(real, elapsed, timed->start, timed->end, &duration));
    timed->op.started = device->origin_time + offset;
    timed->op.finished = timed->op.started + duration;
    ++*count;
  }
  return RH_OK;
}

rh_status rh_timed_ops_collect(rh_real_backend *real, rh_real_stream *stream) {
  const rh_real_device *device = (const rh_real_device *)stream->base.host->device;
  rh_timed_op *first = stream->first;
  const rh_timed_op *last = stream->last;
  size_t count = 0;
  if (first)
    RH_TRY(RH_UNLOCKED(real, time_finished(real, device, first, last, &count)));
  for (; count > 0; count--) {
    rh_timed_op *timed = stream->first;
    assert(timed);
    stream->first = timed->next;
    if (!stream->first)
      stream->last = NULL;
    if (timed->op.site.thunk)
      RH_TRY(rh_result_add_op(real->result, &timed->op));
    else
      rh_result_cover(real->result, (rh_time_span){timed->op.started, timed->op.finished});
    rh_timed_op_release(timed);
  }
  return RH_OK;
}

void rh_result_cover(rh_result *result, rh_time_span interval) {
  // As unsigned, RH_NEVER is later than any time.
  if ((uint64_t)interval.start < (uint64_t)result->first_start)
    result->first_start = interval.start;
  result->last_end = RH_MAX_OF(result->last_end, interval.end);
}
