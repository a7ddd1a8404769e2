// How a compiled job's work reaches the result and the critical path. An op or a node is built only
// if it is kept.
#ifndef RH_SIM_COMPILED_RECORD_H
#define RH_SIM_COMPILED_RECORD_H

#include "sim/compiled/cursor.h"

// Records an op that the host has done itself.
rh_status rh_compiled_record_host(rh_compiled_run *run, const rh_compiled_host *host,
                                  const rh_compiled_work *work);

// Counts the methods of the route's latest messages.
void rh_compiled_count_messages(rh_compiled_run *run, rh_compiled_route *route);

// Adds all tallies to the result, when the run has ended.
void rh_compiled_add_tallies(rh_compiled_run *run);

// The slow way of rh_compiled_record.
rh_status rh_compiled_keep_op(rh_compiled_run *run, rh_compiled_stream *stream,
                              const rh_compiled_work *work, rh_nanoseconds arrived,
                              rh_nanoseconds finished);

// Sets the run's `latest_node` to one for that work.
rh_status rh_compiled_keep_node(rh_compiled_run *run, const rh_compiled_host *host,
                                const rh_compiled_cursor *cursor, const rh_compiled_work *work,
                                rh_caused_time start, rh_nanoseconds end);

// Records an op of the stream's launch.
static inline rh_status rh_compiled_record(rh_compiled_run *run, rh_compiled_stream *stream,
                                           rh_compiled_work *work, rh_nanoseconds arrived,
                                           rh_nanoseconds finished) {
  if (!stream->is_dropped)
    return rh_compiled_keep_op(run, stream, work, arrived, finished);
  rh_compiled_tally *tally = &work->tally;
  const rh_nanoseconds time = finished - stream->start.time;
  const rh_nanoseconds waiting = arrived - stream->start.time;
  run->result->op_total += stream->weight;
  tally->calls += stream->weight;
  tally->time += (double)time * stream->weight;
  if (__builtin_expect(time < tally->shortest, 0))
    tally->shortest = time;
  if (__builtin_expect(time > tally->longest, 0))
    tally->longest = time;
  stream->peer_calls += work->peer_calls;
  if (waiting) {
    tally->waiting += (double)waiting * stream->weight;
    if (work->peer_calls)
      stream->waiting += (double)waiting;
  }
  return RH_OK;
}

// Adds the work of the stream's launch, which ends now, to the critical path.
static inline rh_status rh_compiled_add_node(rh_compiled_run *run, const rh_compiled_stream *stream,
                                             const rh_compiled_work *work, rh_nanoseconds end,
                                             rh_path_node **node) {
  *node = rh_critical_path_find(run->path, rh_path_history(work->thunk_index, stream->start, end));
  if (*node)
    return RH_OK;
  const rh_status status =
      rh_compiled_keep_node(run, stream->host, &stream->actor.cursor, work, stream->start, end);
  *node = run->latest_node;
  return status;
}

#endif
