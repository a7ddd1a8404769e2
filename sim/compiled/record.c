#include "sim/compiled/record.h"

static rh_site site_of(const rh_compiled_cursor *cursor, const rh_compiled_work *work) {
  rh_site site = {work->thunk};
  const rh_loop *loop = work->thunk->parent_block->loop;
  for (size_t i = 0; loop && i < RH_SITE_LOOPS; i++, loop = loop->outer) {
    const int64_t turn = cursor->turns[loop->variable - RH_VARIABLE_LOOPS];
    site.iterations[i] =
        i < work->ended_loops ? work->iterations[i] : (uint32_t)RH_MIN_OF(turn, UINT32_MAX);
  }
  return site;
}

static rh_op op_of(const rh_compiled_host *host, const rh_compiled_cursor *cursor,
                   const rh_compiled_work *work) {
  return (rh_op){site_of(cursor, work), host->device->id, work->ranks, work->stream,
                 work->terms->bytes};
}

rh_status rh_compiled_record_host(rh_compiled_run *run, const rh_compiled_host *host,
                                  const rh_compiled_work *work) {
  rh_op op = op_of(host, &host->actor.cursor, work);
  op.enqueued = op.started = op.arrived = host->op_start;
  op.finished = host->actor.cursor.clock;
  return run->is_trial ? RH_OK : rh_result_add_op(run->result, &op);
}

// Each stream's first op comes here, so the result sees the earliest start.
rh_status rh_compiled_keep_op(rh_compiled_run *run, rh_compiled_stream *stream,
                              const rh_compiled_work *work, rh_nanoseconds arrived,
                              rh_nanoseconds finished) {
  if (run->is_trial)
    return RH_OK;
  rh_op op = op_of(stream->host, &stream->actor.cursor, work);
  op.enqueued = stream->actor.cursor.clock;
  op.started = stream->start.time;
  op.arrived = arrived;
  op.finished = finished;
  RH_TRY(rh_result_add_op(run->result, &op));
  stream->is_dropped = rh_result_total_if_dropped(run->result, op.device) != NULL;
  return RH_OK;
}

void rh_compiled_count_messages(rh_compiled_run *run, rh_compiled_route *route) {
  if (!route->messages || run->is_trial)
    return;
  const rh_method method = route->price->method;
  const uint32_t thunks[] = {route->send->thunk_index, route->receive->thunk_index};
  for (size_t i = 0; i < RH_LENGTH(thunks); i++) {
    rh_method_counts *counts = &run->sim->method_counts[thunks[i]];
    counts->transfers[method.algorithm][method.protocol] += route->messages * route->weight;
    counts->margins = rh_wider_margins(counts->margins, route->price->margins);
  }
  route->messages = 0;
}

static void add_work(rh_result *result, const rh_compiled_work *work) {
  const rh_compiled_tally *tally = &work->tally;
  rh_thunk_total *total = &result->thunks.items[work->thunk_index];
  if (!tally->calls)
    return;
  total->shortest = total->calls ? RH_MIN_OF(total->shortest, tally->shortest) : tally->shortest;
  total->longest = RH_MAX_OF(total->longest, tally->longest);
  total->calls += tally->calls;
  total->bytes += (double)work->terms->bytes * (double)tally->calls;
  total->time += tally->time;
  total->waiting += tally->waiting;
}

static void add_stream(rh_compiled_run *run, const rh_compiled_stream *stream) {
  if (!stream->is_dropped)
    return;
  rh_device_total *total = rh_result_total_if_dropped(run->result, stream->host->device->id);
  total->calls += stream->peer_calls;
  total->waiting += stream->waiting;
  // Only the time limit leaves a stream with a launch to come.
  const rh_nanoseconds end = RH_MIN_OF(stream->start.time, run->engine->state.event_queue.latest);
  run->result->last_end = RH_MAX_OF(run->result->last_end, end);
}

void rh_compiled_add_tallies(rh_compiled_run *run) {
  const rh_compiled_job *compiled = run->compiled;
  for (size_t i = 0; i < compiled->routes.count; i++)
    rh_compiled_count_messages(run, compiled->routes.items[i]);
  for (size_t i = 0; i < compiled->work.count; i++)
    add_work(run->result, compiled->work.items[i]);
  for (size_t h = 0; h < run->hosts.count; h++)
    for (uint32_t s = 0; s < run->hosts.items[h]->device->code->streams; s++)
      add_stream(run, &run->hosts.items[h]->streams[s]);
}

rh_status rh_compiled_keep_node(rh_compiled_run *run, const rh_compiled_host *host,
                                const rh_compiled_cursor *cursor, const rh_compiled_work *work,
                                rh_caused_time start, rh_nanoseconds end) {
  if (run->is_trial)
    return RH_OK;
  const rh_site site = site_of(cursor, work);
  return rh_critical_path_add(run->path, &site, host->device->id, start, end, &run->latest_node);
}
