#include "sim/plan/streams.h"

#include "sim/plan/price.h"
#include "sim/plan/record.h"

// A collective that lacks a rank.
typedef struct rh_plan_match {
  struct rh_plan_match *next;
  const rh_plan_terms *terms;
  rh_plan_call *calls;
  rh_plan_call *latest;
  uint32_t arrived;
} match;

static rh_plan_stream *stream_of(rh_task *task) {
  return RH_CONTAINER(task, rh_plan_stream, actor.task);
}

static rh_nanoseconds now_of(const rh_plan_run *run) {
  return run->engine->state.event_queue.latest;
}

static rh_status schedule(rh_plan_run *run, rh_plan_stream *stream, rh_nanoseconds time,
                          rh_status (*function)(rh_engine *, rh_task *)) {
  stream->actor.task.run = function;
  return rh_engine_schedule(run->engine, &stream->actor.task, time);
}

// Moves the cursor past the launch at `step`, and returns the last step of that.
static inline const rh_step *pass_launch(rh_plan_stream *stream, const rh_step *step) {
  stream->actor.cursor.launches++;
  if (step->kind != RH_STEP_CALLS)
    return step;
  for (uint32_t i = 1; stream->shares_queues && i <= step->index; i++)
    stream->queues[step[i].queue] =
        (rh_stream_mark){&stream->host->streams[step->stream], stream->actor.cursor.launches};
  return step + step->index;
}

// The stream's launch is over, and `start` has become its end.
static inline rh_status retire(rh_plan_run *run, rh_plan_stream *stream) {
  stream->actor.cursor.step = pass_launch(stream, stream->actor.cursor.step) + 1;
  return rh_stream_advance(run, stream);
}

static RH_COLD void free_queues(rh_plan_run *run, const rh_plan_stream *stream) {
  const rh_step *launch = stream->actor.cursor.step;
  for (uint32_t i = 1; i <= launch->index; i++)
    rh_caused_time_set(run->path, &stream->host->queues_free[launch[i].queue], stream->start);
}

static inline rh_status finish_call(rh_plan_run *run, rh_plan_stream *stream, rh_caused_time end) {
  if (--stream->unfinished) {
    rh_caused_time_advance(run->path, &stream->end, end);
    return RH_OK;
  }
  rh_caused_time_set(run->path, &stream->start,
                     rh_caused_time_is_later(stream->end, end) ? stream->end : end);
  rh_caused_time_set(run->path, &stream->end, (rh_caused_time){0});
  if (stream->shares_queues)
    free_queues(run, stream);
  return retire(run, stream);
}

// A call's stream may start its next launch as soon as the call finishes, and reuse the call.
rh_status rh_stream_end_transfer(rh_engine *engine, rh_task *task) {
  rh_plan_run *run = rh_plan_run_of(engine);
  const rh_plan_call *latest = RH_CONTAINER(task, rh_plan_call, transfer.end);
  if (latest->transfer.flow) {
    bool is_over;
    RH_TRY(rh_flow_finish(&run->sim->network, latest->transfer.flow, &is_over));
    if (!is_over)
      return RH_OK;
  }
  const rh_nanoseconds arrived = latest->transfer.start;
  rh_caused_time end = {task->time};
  RH_TRY(rh_plan_add_node(run, latest->stream, latest->step->work, end.time, &end.cause));
  for (const rh_plan_call *call = latest->first, *next; call; call = next) {
    rh_plan_stream *stream = call->stream;
    next = call->next;
    rh_busy_time_close(&stream->model->busy, end.time);
    RH_TRY(rh_plan_record(run, stream, call->step->work, arrived, end.time));
    RH_TRY(finish_call(run, stream, end));
  }
  return RH_OK;
}

static RH_COLD rh_status begin_trial_transfer(rh_plan_run *run, rh_plan_call *latest) {
  for (const rh_plan_call *call = latest->first; call; call = call->next)
    rh_busy_time_open(&call->stream->model->busy, 0);
  latest->transfer.flow = NULL;
  return rh_engine_schedule(run->engine, &latest->transfer.end, now_of(run));
}

static inline rh_status begin_transfer(rh_plan_run *run, rh_plan_call *first, rh_plan_call *latest,
                                       const rh_price *price) {
  const rh_nanoseconds now = latest->stream->start.time;
  latest->first = first;
  if (run->is_trial)
    return begin_trial_transfer(run, latest);
  for (const rh_plan_call *call = first; call; call = call->next) {
    rh_busy_time_open(&call->stream->model->busy, now);
    rh_count_method(run->sim, call->step->work->thunk_index, price->method);
  }
  run->sim->transfers++;
  return rh_priced_transfer_start(&run->sim->network, &latest->transfer, price, now);
}

static RH_COLD rh_status reprice(rh_plan_run *run, rh_plan_route *route, const rh_plan_terms *terms,
                                 const rh_plan_terms *other) {
  if (terms != other)
    RH_TRY(rh_plan_merge_terms(run->plan, &terms, other));
  return rh_price_message(run->plan, route, terms);
}

static inline rh_status arrive_with_message(rh_plan_run *run, rh_plan_route *route,
                                            rh_plan_call *call) {
  rh_plan_call *other = route->first;
  if (!other || other->step->kind == call->step->kind) {
    call->next = NULL;
    *(other ? &route->last->next : &route->first) = call;
    route->last = call;
    return RH_OK;
  }
  route->first = other->next;
  const bool sends = call->step->kind == RH_STEP_SEND;
  rh_plan_call *send = sends ? call : other;
  rh_plan_call *receive = sends ? other : call;
  const rh_plan_terms *terms = send->step->work->terms;
  if (terms != route->terms || terms != receive->step->work->terms)
    RH_TRY(reprice(run, route, terms, receive->step->work->terms));
  send->next = receive;
  receive->next = NULL;
  return begin_transfer(run, send,
                        receive->stream->start.time > send->stream->start.time ? receive : send,
                        route->price);
}

static bool is_later(const rh_plan_call *a, const rh_plan_call *b) {
  const rh_nanoseconds lead = a->stream->start.time - b->stream->start.time;
  return lead > 0 || (lead == 0 && a->stream->ports[a->step->index].rank.value <
                                       b->stream->ports[b->step->index].rank.value);
}

// A rank's earlier launches on the clique have finished, so the nth collective of this launch
// belongs to the nth match that is open.
static RH_COLD rh_status arrive_at_collective(rh_plan_run *run, rh_plan_clique *clique,
                                              rh_plan_call *call) {
  const rh_plan_terms *terms = call->step->work->terms;
  match **link =
      clique->joined && clique->joiner == call->stream ? &clique->joined->next : &clique->first;
  if (!*link) {
    RH_TRY(RH_TAKE(&run->matches, &run->arena, *link));
    **link = (match){.terms = terms, .latest = call};
  }
  match *m = clique->joined = *link;
  clique->joiner = call->stream;
  if (m->terms != terms)
    RH_TRY(rh_plan_merge_terms(run->plan, &m->terms, terms));
  call->next = m->calls;
  m->calls = call;
  if (is_later(call, m->latest))
    m->latest = call;
  if (++m->arrived < clique->devices->count)
    return RH_OK;
  assert(m == clique->first);
  const match complete = *m;
  const rh_price *price;
  clique->first = m->next;
  clique->joined = NULL;
  rh_pool_give(&run->matches, m);
  RH_TRY(rh_price_collective(run->plan, clique, complete.terms, complete.calls, &price));
  return begin_transfer(run, complete.calls, complete.latest, price);
}

static inline rh_status start_calls(rh_plan_run *run, rh_plan_stream *stream) {
  const rh_step *step = stream->actor.cursor.step;
  const rh_step *last = step + step->index;
  stream->unfinished = step->index;
  for (rh_plan_call *call = stream->calls; step++ < last; call++) {
    const rh_plan_port *port = &stream->ports[step->index];
    call->step = step;
    RH_TRY(step->kind == RH_STEP_COLLECTIVE ? arrive_at_collective(run, port->clique, call)
                                            : arrive_with_message(run, port->route, call));
  }
  return RH_OK;
}

// Calls also wait for their communicators, and for the other streams of their launch.
static rh_status start_calls_in_turn(rh_engine *engine, rh_task *task) {
  rh_plan_run *run = rh_plan_run_of(engine);
  rh_plan_stream *stream = stream_of(task);
  const rh_step *launch = stream->actor.cursor.step;
  for (const rh_step *call = launch + 1; stream->shares_queues && call <= launch + launch->index;
       call++) {
    rh_plan_stream *other = &stream->host->streams[call->stream];
    if (rh_actor_waits_for(&stream->actor, stream->queues[call->queue]) ||
        rh_actor_waits_for(&stream->actor, (rh_stream_mark){other, stream->actor.cursor.launches}))
      return RH_OK;
    rh_caused_time_advance(run->path, &stream->start, stream->host->queues_free[call->queue]);
    rh_caused_time_advance(run->path, &stream->start, other->start);
  }
  return start_calls(run, stream);
}

static rh_status end_kernel(rh_engine *engine, rh_task *task) {
  rh_plan_run *run = rh_plan_run_of(engine);
  rh_plan_stream *stream = stream_of(task);
  const rh_plan_work *work = stream->actor.cursor.step->work;
  rh_caused_time end = {task->time};
  rh_busy_time_close(&stream->model->computing, end.time);
  rh_busy_time_close(&stream->model->busy, end.time);
  RH_TRY(rh_plan_add_node(run, stream, work, end.time, &end.cause));
  RH_TRY(rh_plan_record(run, stream, work, stream->start.time, end.time));
  rh_caused_time_set(run->path, &stream->start, end);
  return retire(run, stream);
}

static rh_status start_kernel(rh_engine *engine, rh_task *task) {
  rh_plan_stream *stream = stream_of(task);
  const rh_nanoseconds start = stream->start.time;
  rh_busy_time_open(&stream->model->computing, start);
  rh_busy_time_open(&stream->model->busy, start);
  return schedule(rh_plan_run_of(engine), stream,
                  rh_time_after(start, stream->actor.cursor.step->work->terms->duration),
                  end_kernel);
}

// It first runs at the wait's start. An event that was reached by then has held nothing up.
static rh_status end_wait(rh_engine *engine, rh_task *task) {
  rh_plan_run *run = rh_plan_run_of(engine);
  rh_plan_stream *stream = stream_of(task);
  const rh_step *step = stream->actor.cursor.step;
  if (rh_actor_waits_for(&stream->actor, stream->events[step->index]))
    return RH_OK;
  const rh_caused_time end =
      stream->actor.reached.time > stream->start.time ? stream->actor.reached : stream->start;
  RH_TRY(rh_plan_record(run, stream, step->work, end.time, end.time));
  rh_caused_time_set(run->path, &stream->start, end);
  return retire(run, stream);
}

// Another stream has run a launch in which this one has calls.
static rh_status end_joint_launch(rh_engine *engine, rh_task *task) {
  rh_plan_run *run = rh_plan_run_of(engine);
  rh_plan_stream *stream = stream_of(task);
  rh_caused_time_set(run->path, &stream->start, stream->actor.reached);
  return retire(run, stream);
}

static RH_COLD rh_status wake_waiters(rh_plan_run *run, rh_plan_stream *stream) {
  for (rh_plan_actor **link = &stream->waiters, *waiter; (waiter = *link);) {
    if (waiter->awaited > stream->actor.cursor.launches) {
      link = &waiter->next_waiter;
      continue;
    }
    *link = waiter->next_waiter;
    rh_caused_time_set(run->path, &waiter->reached, stream->start);
    RH_TRY(rh_engine_schedule(run->engine, &waiter->task, now_of(run)));
  }
  return RH_OK;
}

static inline rh_status stop_at(rh_plan_run *run, rh_plan_stream *stream, const rh_step *step) {
  stream->actor.cursor.step = step;
  return stream->waiters ? wake_waiters(run, stream) : RH_OK;
}

// Work begins in order of time, or it would take links from work that comes before it.
static inline rh_status launch(rh_plan_run *run, rh_plan_stream *stream, const rh_step *step) {
  RH_TRY(stop_at(run, stream, step));
  if (stream->actor.cursor.clock >= stream->start.time)
    rh_caused_time_advance(
        run->path, &stream->start,
        (rh_caused_time){stream->actor.cursor.clock, stream->resumption->clock.cause});
  const rh_nanoseconds start = stream->start.time;
  const bool is_due = start <= now_of(run);
  if (step->kind == RH_STEP_CALLS)
    return is_due && !stream->shares_queues ? start_calls(run, stream)
                                            : schedule(run, stream, start, start_calls_in_turn);
  if (step->kind == RH_STEP_WAIT)
    return schedule(run, stream, start, end_wait);
  return is_due ? start_kernel(run->engine, &stream->actor.task)
                : schedule(run, stream, start, start_kernel);
}

static bool has_call_on(const rh_step *launch, const rh_plan_stream *stream) {
  for (uint32_t i = 1; i <= launch->index; i++)
    if (launch[i].stream == stream->index)
      return true;
  return false;
}

static RH_COLD rh_status join_launch(rh_plan_run *run, rh_plan_stream *stream,
                                     const rh_step *step) {
  const rh_stream_mark end = {&stream->host->streams[step->stream],
                              stream->actor.cursor.launches + 1};
  const bool waits = rh_actor_waits_for(&stream->actor, end);
  assert(waits);
  stream->actor.task.run = end_joint_launch;
  return stop_at(run, stream, step);
}

// Returns false if the host has yet to end its next wait.
static bool resume(rh_plan_run *run, rh_plan_stream *stream) {
  rh_resumption *past = stream->resumption;
  stream->is_blocked = !past->next;
  if (stream->is_blocked)
    return false;
  stream->resumption = past->next;
  stream->actor.cursor.clock = past->next->clock.time;
  if (--past->readers == 0) {
    rh_critical_path_refer(run->path, &past->clock.cause, NULL);
    rh_pool_give(&run->resumptions, past);
  }
  return true;
}

rh_status rh_stream_advance(rh_plan_run *run, rh_plan_stream *stream) {
  rh_plan_cursor *cursor = &stream->actor.cursor;
  for (const rh_step *step = cursor->step;; step++) {
    if (step->kind == RH_STEP_REPEAT)
      step = rh_cursor_repeat(cursor, step) + 1;
    if (step->kind <= RH_STEP_CALLS) {
      cursor->clock = rh_time_after(cursor->clock, step->host_time);
      if (step->stream == stream->index)
        return launch(run, stream, step);
      if (step->spans_streams && has_call_on(step, stream))
        return join_launch(run, stream, step);
      step = pass_launch(stream, step);
      continue;
    }
    switch (step->kind) {
    case RH_STEP_RECORD:
      stream->events[step->index] =
          (rh_stream_mark){&stream->host->streams[step->stream], cursor->launches};
      break;
    case RH_STEP_DELAY:
      cursor->clock = rh_time_after(cursor->clock, step->host_time);
      break;
    case RH_STEP_LOOP:
      cursor->turns[step->depth] = step->turn;
      break;
    case RH_STEP_REPEAT:
      step = rh_cursor_repeat(cursor, step);
      break;
    case RH_STEP_END:
      run->unfinished--;
      return stop_at(run, stream, step);
    default:
      if (rh_step_blocks(run, step) && !resume(run, stream))
        return stop_at(run, stream, step);
    }
  }
}
