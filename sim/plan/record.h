// How a plan's work reaches the result and the critical path. An op or a node is built only if it
// is kept.
#ifndef RH_SIM_PLAN_RECORD_H
#define RH_SIM_PLAN_RECORD_H

#include "sim/plan/cursor.h"

// The slow ways of the next two functions.
rh_status rh_plan_keep_op(rh_plan_run *run, rh_plan_host *host, const rh_plan_cursor *cursor,
                          const rh_plan_work *work, rh_nanoseconds enqueued, rh_nanoseconds started,
                          rh_nanoseconds arrived, rh_nanoseconds finished);
rh_status rh_plan_keep_node(rh_plan_run *run, const rh_plan_host *host,
                            const rh_plan_cursor *cursor, const rh_plan_work *work,
                            rh_caused_time start, rh_nanoseconds end, rh_path_node **node);

// Records an op of the stream's launch.
static inline rh_status rh_plan_record(rh_plan_run *run, const rh_plan_stream *stream,
                                       const rh_plan_work *work, rh_nanoseconds arrived,
                                       rh_nanoseconds finished) {
  const rh_plan_cursor *cursor = &stream->actor.cursor;
  const rh_nanoseconds started = stream->start.time;
  rh_device_total *total = stream->host->total;
  if (!total)
    return rh_plan_keep_op(run, stream->host, cursor, work, cursor->clock, started, arrived,
                           finished);
  run->result->op_total++;
  rh_result_note_start(run->result, started);
  rh_result_add_to_totals(run->result, work->thunk_index, work->terms->bytes, started, arrived,
                          finished);
  if (work->ranks >= 2) {
    total->calls++;
    total->waiting += (double)(arrived - started);
  }
  return RH_OK;
}

// Adds the work of the stream's launch, which ends now, to the critical path.
static inline rh_status rh_plan_add_node(rh_plan_run *run, const rh_plan_stream *stream,
                                         const rh_plan_work *work, rh_nanoseconds end,
                                         rh_path_node **node) {
  *node = rh_critical_path_find(run->path, rh_path_history(work->thunk_index, stream->start, end));
  return *node ? RH_OK
               : rh_plan_keep_node(run, stream->host, &stream->actor.cursor, work, stream->start,
                                   end, node);
}

#endif
