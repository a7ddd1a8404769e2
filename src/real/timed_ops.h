// Times the work on streams with pairs of events. All but rh_timed_op_create_events need the lock.
#ifndef RH_REAL_TIMED_OPS_H
#define RH_REAL_TIMED_OPS_H

#include "real/internal.h"

// Allocates an op for work that is enqueued now. A reused op keeps its events.
rh_status rh_timed_op_take(rh_real_backend *real, rh_real_stream *stream, const rh_site *site,
                           rh_timed_op **timed);
void rh_timed_op_release(rh_timed_op *timed);

// Does nothing if the op already has its events.
rh_status rh_timed_op_create_events(rh_real_backend *real, rh_timed_op *timed);

// These two bracket work that is not captured.
rh_status rh_timed_op_begin(rh_real_backend *real, rh_real_stream *stream, const rh_site *site,
                            rh_timed_op **timed);
rh_status rh_timed_op_end(rh_real_backend *real, rh_timed_op *timed);

// Adds the op to its stream's pending list, once both of its events are enqueued.
void rh_timed_op_add_pending(rh_timed_op *timed);

// Where ops are not timed, a span runs from a stream's first work to the end of its program.
static inline rh_status rh_span_open(rh_real_backend *real, rh_real_stream *stream) {
  return stream->span || real->setup.timing == RH_TIME_OPS
             ? RH_OK
             : rh_timed_op_begin(real, stream, &(rh_site){0}, &stream->span);
}

rh_status rh_spans_close(rh_real_backend *real, const rh_real_host *host);

// Puts the stream's ops that have finished into the result.
rh_status rh_timed_ops_collect(rh_real_backend *real, rh_real_stream *stream);

#endif
