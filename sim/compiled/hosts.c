#include "sim/compiled/hosts.h"

#include "mock/engine/host_thread.h"
#include "sim/compiled/record.h"
#include "sim/compiled/streams.h"

static rh_status resume(rh_engine *engine, rh_task *task);

static rh_compiled_host *host_of(rh_task *task) {
  return RH_CONTAINER(task, rh_compiled_host, actor.task);
}

static rh_caused_time clock_of(const rh_compiled_host *host) {
  return (rh_caused_time){host->actor.cursor.clock, host->cause};
}

static void advance_clock(rh_compiled_run *run, rh_compiled_host *host, rh_caused_time time) {
  if (!rh_caused_time_is_later(time, clock_of(host)))
    return;
  host->actor.cursor.clock = time.time;
  rh_critical_path_refer(run->path, &host->cause, time.cause);
}

static rh_status end_wait(rh_compiled_run *run, rh_compiled_host *host) {
  host->actor.task.run = resume;
  return rh_engine_schedule(run->engine, &host->actor.task, host->actor.cursor.clock);
}

static rh_status synchronize(rh_engine *engine, rh_task *task) {
  rh_compiled_run *run = rh_compiled_run_of(engine);
  rh_compiled_host *host = host_of(task);
  rh_compiled_cursor *cursor = &host->actor.cursor;
  rh_compiled_stream *first = &host->streams[cursor->step->stream];
  const size_t count = cursor->step->kind == RH_STEP_SYNC_DEVICE ? host->device->code->streams : 1;
  task->run = synchronize;
  for (size_t i = 0; i < count; i++)
    if (rh_actor_waits_for(&host->actor, (rh_stream_mark){&first[i], cursor->launches}))
      return RH_OK;
  const rh_nanoseconds earliest = rh_time_after_polling(&host->polling, cursor->clock);
  for (size_t i = 0; i < count; i++)
    advance_clock(run, host, first[i].start);
  cursor->clock = RH_MAX_OF(cursor->clock, earliest);
  return end_wait(run, host);
}

static rh_status sleep_for(rh_compiled_run *run, rh_compiled_host *host, const rh_step *step) {
  rh_compiled_cursor *cursor = &host->actor.cursor;
  const rh_nanoseconds end = rh_time_after(cursor->clock, step->host_time);
  RH_TRY(rh_compiled_keep_node(run, host, cursor, step->work, clock_of(host), end));
  rh_critical_path_refer(run->path, &host->cause, run->latest_node);
  cursor->clock = end;
  return end_wait(run, host);
}

static void wait_at(rh_compiled_meeting *meeting, rh_compiled_host *host) {
  host->next_at_meeting = meeting->waiters;
  meeting->waiters = host;
}

// Hosts leave in the order in which they came.
static rh_status end_meeting(rh_compiled_run *run, rh_compiled_meeting *meeting) {
  rh_compiled_host *first = NULL;
  for (rh_compiled_host *host; (host = meeting->waiters); first = host) {
    meeting->waiters = host->next_at_meeting;
    host->next_at_meeting = first;
  }
  for (rh_compiled_host *host = first; host; host = host->next_at_meeting) {
    advance_clock(run, host, meeting->latest);
    RH_TRY(end_wait(run, host));
  }
  rh_caused_time_set(run->path, &meeting->latest, (rh_caused_time){0});
  return RH_OK;
}

static rh_status meet(rh_compiled_run *run, rh_compiled_host *host, rh_compiled_meeting *meeting) {
  wait_at(meeting, host);
  rh_caused_time_advance(run->path, &meeting->latest, clock_of(host));
  if (++meeting->arrived < meeting->size)
    return RH_OK;
  meeting->arrived = 0;
  return end_meeting(run, meeting);
}

static rh_status block(rh_compiled_run *run, rh_compiled_host *host, const rh_step *step) {
  host->actor.cursor.step = step;
  if (step->kind == RH_STEP_SLEEP)
    return sleep_for(run, host, step);
  if (step->kind == RH_STEP_SYNC_STREAM || step->kind == RH_STEP_SYNC_DEVICE)
    return synchronize(run->engine, &host->actor.task);
  rh_compiled_meeting *meeting = host->device->meetings[step->index];
  if (step->kind == RH_STEP_MEET)
    return meet(run, host, meeting);
  wait_at(meeting, host);
  return meeting->arrived == meeting->size ? end_meeting(run, meeting) : RH_OK;
}

static rh_status arrive(rh_compiled_run *run, rh_compiled_meeting *meeting) {
  return run->is_trial && ++meeting->arrived == meeting->size ? end_meeting(run, meeting) : RH_OK;
}

static rh_status advance(rh_compiled_run *run, rh_compiled_host *host, const rh_step *step) {
  rh_compiled_cursor *cursor = &host->actor.cursor;
  for (; step < host->device->code->host_end; step++) {
    if (rh_step_blocks(run, step))
      return block(run, host, step);
    cursor->launches += step->kind <= RH_STEP_CALLS;
    if (step->kind <= RH_STEP_CALLS || step->kind == RH_STEP_DELAY)
      cursor->clock = rh_time_after(cursor->clock, step->host_time);
    else if (step->kind == RH_STEP_LOOP)
      cursor->turns[step->depth] = step->turn;
    else if (step->kind == RH_STEP_REPEAT)
      step = rh_cursor_repeat(cursor, step);
    else if (step->kind == RH_STEP_BEGIN_OP)
      host->op_start = cursor->clock;
    else if (step->kind == RH_STEP_END_OP)
      RH_TRY(rh_compiled_record_host(run, host, step->work));
    else if (step->kind == RH_STEP_ARRIVE)
      RH_TRY(arrive(run, host->device->meetings[step->index]));
  }
  run->unfinished--;
  return RH_OK;
}

// Tells the streams the host's clock.
static rh_status add_resumption(rh_compiled_run *run, rh_compiled_host *host) {
  const uint32_t streams = host->device->code->streams;
  rh_resumption *added;
  if (!streams)
    return RH_OK;
  RH_TRY(RH_TAKE(&run->resumptions, &run->arena, added));
  added->readers = streams;
  rh_caused_time_set(run->path, &added->clock, clock_of(host));
  if (host->resumption)
    host->resumption->next = added;
  host->resumption = added;
  return RH_OK;
}

static rh_status resume(rh_engine *engine, rh_task *task) {
  rh_compiled_run *run = rh_compiled_run_of(engine);
  rh_compiled_host *host = host_of(task);
  run->awaits -= host->actor.cursor.step->kind == RH_STEP_AWAIT;
  RH_TRY(add_resumption(run, host));
  for (uint32_t i = 0; i < host->device->code->streams; i++)
    if (host->streams[i].is_blocked)
      RH_TRY(rh_stream_advance(run, &host->streams[i]));
  return advance(run, host, host->actor.cursor.step + 1);
}

static rh_status begin(rh_engine *engine, rh_task *task) {
  rh_compiled_run *run = rh_compiled_run_of(engine);
  rh_compiled_host *host = host_of(task);
  for (uint32_t i = 0; i < host->device->code->streams; i++)
    RH_TRY(rh_stream_advance(run, &host->streams[i]));
  return advance(run, host, host->actor.cursor.step);
}

static rh_status open_cursor(rh_compiled_run *run, const rh_compiled_code *code,
                             rh_compiled_cursor *cursor) {
  run->unfinished++;
  cursor->step = code->steps;
  return RH_NEW(&run->arena, cursor->turns, code->loop_depth);
}

static rh_status open_stream(rh_compiled_run *run, rh_compiled_host *host, uint16_t index) {
  const rh_compiled_code *code = host->device->code;
  rh_compiled_stream *stream = &host->streams[index];
  *stream = (rh_compiled_stream){.index = index,
                                 .shares_queues = code->shares_queues,
                                 .shares_gpu = run->sim->shares_gpus && !run->is_trial,
                                 .weight = host->device->weight,
                                 .host = host,
                                 .model = host->device->model,
                                 .resumption = host->resumption};
  RH_TRY(open_cursor(run, code, &stream->actor.cursor));
  RH_TRY(RH_NEW(&run->arena, stream->calls, code->most_calls));
  for (uint32_t i = 0; i < code->most_calls; i++)
    stream->calls[i] = (rh_compiled_call){stream};
  RH_TRY(RH_NEW(&run->arena, stream->events, code->events));
  return RH_NEW(&run->arena, stream->queues, code->queues);
}

rh_status rh_compiled_host_start(rh_compiled_run *run, const rh_compiled_device *device) {
  const rh_compiled_code *code = device->code;
  rh_compiled_host *host;
  RH_TRY(RH_NEW(&run->arena, host, 1));
  host->device = device;
  RH_TRY(RH_PUSH(&run->arena, run->hosts, host));
  RH_TRY(open_cursor(run, code, &host->actor.cursor));
  RH_TRY(RH_NEW(&run->arena, host->streams, code->streams));
  RH_TRY(RH_NEW(&run->arena, host->queues_free, code->queues));
  RH_TRY(add_resumption(run, host));
  for (uint16_t i = 0; i < code->streams; i++)
    RH_TRY(open_stream(run, host, i));
  host->actor.task.run = begin;
  return rh_engine_schedule(run->engine, &host->actor.task, 0);
}
