#include "sim/compiled/streams.h"

#include "sim/compiled/price.h"
#include "sim/compiled/record.h"

// A large run passes through these a billion times, and the compiler would not inline them all.
#define HOT inline __attribute__((always_inline))

// In a trial, a transfer takes no time.
static const rh_price no_price = {0};

// A collective that lacks a rank.
typedef struct rh_compiled_match {
  struct rh_compiled_match *next;
  const rh_compiled_terms *terms;
  rh_compiled_call *calls;
  rh_compiled_call *latest;
  uint32_t arrived;
} match;

static rh_compiled_stream *stream_of(rh_task *task) {
  return RH_CONTAINER(task, rh_compiled_stream, actor.task);
}

static rh_nanoseconds now_of(const rh_compiled_run *run) {
  return run->engine->state.event_queue.latest;
}

static rh_status schedule(rh_compiled_run *run, rh_compiled_stream *stream, rh_nanoseconds time,
                          rh_status (*function)(rh_engine *, rh_task *)) {
  stream->actor.task.run = function;
  return rh_engine_schedule(run->engine, &stream->actor.task, time);
}

// Moves the cursor past the launch at `step`, and returns the last step of that.
static inline const rh_step *pass_launch(rh_compiled_stream *stream, const rh_step *step) {
  stream->actor.cursor.launches++;
  if (step->kind != RH_STEP_CALLS)
    return step;
  for (uint32_t i = 1; stream->shares_queues && i <= step->index; i++)
    stream->queues[step[i].queue] =
        (rh_stream_mark){&stream->host->streams[step->stream], stream->actor.cursor.launches};
  return step + step->index;
}

// The stream's launch is over, and `start` has become its end.
static inline rh_status retire(rh_compiled_run *run, rh_compiled_stream *stream) {
  stream->actor.cursor.step = pass_launch(stream, stream->actor.cursor.step) + 1;
  return rh_stream_advance(run, stream);
}

static RH_COLD void free_queues(rh_compiled_run *run, const rh_compiled_stream *stream) {
  const rh_step *launch = stream->actor.cursor.step;
  for (uint32_t i = 1; i <= launch->index; i++)
    rh_caused_time_set(run->path, &stream->host->queues_free[launch[i].queue], stream->start);
}

// The compiled job takes events strictly in order of time, so it need not mind an interval that
// opens late.
static inline void open_interval(rh_busy_time *busy, rh_nanoseconds now) {
  if (busy->open++ == 0)
    busy->total -= now;
}

static inline void close_interval(rh_busy_time *busy, rh_nanoseconds now) {
  if (--busy->open == 0)
    busy->total += now;
}

// `calls` are linked by `next`, up to `last` or the end. A `sign` of -1 gives the share back.
static RH_COLD rh_status take_memory(const rh_compiled_call *calls, const rh_compiled_call *last,
                                     const rh_price *price, int64_t sign) {
  for (const rh_compiled_call *call = calls; call; call = call == last ? NULL : call->next)
    RH_TRY(rh_gpu_take(&call->stream->model->gpu, 0, sign * price->memory_share));
  return RH_OK;
}

static HOT rh_status start_calls(rh_compiled_run *run, rh_compiled_stream *stream,
                                 const rh_step *launch);

// Its stream may start the next launch at once, and reuse the call.
static HOT rh_status finish_call(rh_compiled_run *run, const rh_compiled_call *call,
                                 rh_nanoseconds arrived, rh_caused_time end) {
  rh_compiled_stream *stream = call->stream;
  close_interval(&stream->model->busy, end.time);
  RH_TRY(rh_compiled_record(run, stream, call->work, arrived, end.time));
  if (!stream->end.cause) {
    end.cause->references++;
    stream->end = end;
  } else {
    rh_caused_time_advance(run->path, &stream->end, end);
  }
  if (--stream->unfinished)
    return RH_OK;
  if (stream->shares_gpu)
    RH_TRY(rh_gpu_take(&stream->model->gpu, -(int64_t)stream->bound->channels, 0));
  rh_critical_path_refer(run->path, &stream->start.cause, NULL);
  stream->start = stream->end;
  stream->end.cause = NULL;
  if (stream->shares_queues) {
    free_queues(run, stream);
    return retire(run, stream);
  }
  rh_compiled_cursor *cursor = &stream->actor.cursor;
  const rh_step *next = stream->after_bound;
  cursor->launches++;
  if (next->kind == RH_STEP_REPEAT)
    next = rh_cursor_repeat(cursor, next) + 1;
  cursor->step = next;
  if (next->kind != RH_STEP_CALLS || next->stream != stream->index || stream->waiters ||
      cursor->clock + next->host_time >= stream->start.time)
    return rh_stream_advance(run, stream);
  // This is all that advancing does if the host has long enqueued more calls.
  cursor->clock += next->host_time;
  return start_calls(run, stream, next);
}

static rh_status end_message(rh_engine *engine, rh_task *task) {
  rh_compiled_run *run = rh_compiled_run_of(engine);
  const rh_compiled_call *send = RH_CONTAINER(task, rh_compiled_call, transfer.end);
  const rh_compiled_call *receive = send->next;
  if (send->transfer.flow) {
    bool is_over;
    RH_TRY(rh_flow_finish(&run->sim->network, send->transfer.flow, &is_over));
    if (!is_over)
      return RH_OK;
  }
  if (send->stream->shares_gpu)
    RH_TRY(take_memory(send, receive, send->transfer.price, -1));
  const rh_nanoseconds arrived = send->transfer.start;
  const rh_compiled_call *latest = send->stream->start.time == arrived ? send : receive;
  rh_caused_time end = {task->time};
  RH_TRY(rh_compiled_add_node(run, latest->stream, latest->work, end.time, &end.cause));
  RH_TRY(finish_call(run, send, arrived, end));
  return finish_call(run, receive, arrived, end);
}

static rh_status end_collective(rh_engine *engine, rh_task *task) {
  rh_compiled_run *run = rh_compiled_run_of(engine);
  const rh_compiled_call *latest = RH_CONTAINER(task, rh_compiled_call, transfer.end);
  bool is_over = true;
  if (latest->transfer.flow)
    RH_TRY(rh_flow_finish(&run->sim->network, latest->transfer.flow, &is_over));
  if (!is_over)
    return RH_OK;
  if (latest->stream->shares_gpu)
    RH_TRY(take_memory(latest->first, NULL, latest->transfer.price, -1));
  const rh_nanoseconds arrived = latest->transfer.start;
  rh_caused_time end = {task->time};
  RH_TRY(rh_compiled_add_node(run, latest->stream, latest->work, end.time, &end.cause));
  for (const rh_compiled_call *call = latest->first, *next; call; call = next) {
    next = call->next;
    RH_TRY(finish_call(run, call, arrived, end));
  }
  return RH_OK;
}

static RH_COLD rh_status reprice(rh_compiled_run *run, rh_compiled_route *route,
                                 const rh_compiled_work *send, const rh_compiled_work *receive) {
  const rh_compiled_terms *terms = send->terms;
  if (terms != receive->terms)
    RH_TRY(rh_compiled_merge_terms(run->compiled, &terms, receive->terms));
  if (run->is_trial) {
    route->price = &no_price;
    return RH_OK;
  }
  rh_compiled_count_messages(run, route);
  route->send = send;
  route->receive = receive;
  return rh_price_message(run->compiled, route, terms);
}

// Calls start in order of time, so the match begins now.
static HOT rh_status begin_message(rh_compiled_run *run, rh_compiled_route *route,
                                   rh_compiled_call *send, rh_compiled_call *receive) {
  if (send->work != route->send || receive->work != route->receive)
    RH_TRY(reprice(run, route, send->work, receive->work));
  const rh_nanoseconds now = now_of(run);
  route->messages++;
  send->next = receive;
  if (send->stream->shares_gpu)
    RH_TRY(take_memory(send, receive, route->price, 1));
  open_interval(&send->stream->model->busy, now);
  open_interval(&receive->stream->model->busy, now);
  return rh_priced_transfer_start(run->engine, &run->sim->network, &send->transfer, route->price,
                                  now);
}

static HOT rh_status arrive_with_message(rh_compiled_run *run, rh_compiled_call *call) {
  rh_compiled_route *route = call->port.route;
  rh_compiled_call *other = route->first;
  if (!other || other->kind == call->kind) {
    call->next = NULL;
    *(other ? &route->last->next : &route->first) = call;
    route->last = call;
    return RH_OK;
  }
  route->first = other->next;
  return call->kind == RH_STEP_SEND ? begin_message(run, route, call, other)
                                    : begin_message(run, route, other, call);
}

static rh_status begin_collective(rh_compiled_run *run, const rh_compiled_clique *clique,
                                  const match *m) {
  const rh_nanoseconds now = now_of(run);
  const rh_price *price = &no_price;
  if (!run->is_trial)
    RH_TRY(rh_price_collective(run->compiled, clique, m->terms, m->calls, &price));
  const rh_compiled_work *counted = NULL;
  for (const rh_compiled_call *call = m->calls; call; call = call->next) {
    open_interval(&call->stream->model->busy, now);
    if (call->work != counted && !run->is_trial)
      rh_count_method(run->sim, call->work->thunk_index, price->method, price->margins,
                      clique->folded ? clique->folded->size : 1);
    counted = call->work;
  }
  run->sim->transfers++;
  m->latest->first = m->calls;
  if (m->latest->stream->shares_gpu)
    RH_TRY(take_memory(m->calls, NULL, price, 1));
  return rh_priced_transfer_start(run->engine, &run->sim->network, &m->latest->transfer, price,
                                  now);
}

static bool is_later(const rh_compiled_call *a, const rh_compiled_call *b) {
  const rh_nanoseconds lead = a->stream->start.time - b->stream->start.time;
  return lead > 0 || (lead == 0 && a->port.rank.value < b->port.rank.value);
}

// A rank's earlier launches on the clique have finished, so the nth collective of this launch
// belongs to the nth match that is open.
static RH_COLD rh_status arrive_at_collective(rh_compiled_run *run, rh_compiled_call *call) {
  rh_compiled_clique *clique = call->port.clique;
  const rh_compiled_terms *terms = call->work->terms;
  match **link =
      clique->joined && clique->joiner == call->stream ? &clique->joined->next : &clique->first;
  if (!*link) {
    RH_TRY(RH_TAKE(&run->matches, &run->arena, *link));
    **link = (match){.terms = terms, .latest = call};
  }
  match *m = clique->joined = *link;
  clique->joiner = call->stream;
  if (m->terms != terms)
    RH_TRY(rh_compiled_merge_terms(run->compiled, &m->terms, terms));
  call->next = m->calls;
  m->calls = call;
  if (is_later(call, m->latest))
    m->latest = call;
  if (++m->arrived < clique->size)
    return RH_OK;
  assert(m == clique->first);
  clique->first = m->next;
  clique->joined = NULL;
  RH_TRY(begin_collective(run, clique, m));
  rh_pool_give(&run->matches, m);
  return RH_OK;
}

static RH_COLD void bind_calls(rh_compiled_stream *stream, const rh_step *launch) {
  const rh_compiled_port *ports = stream->host->device->ports;
  rh_compiled_call *call = stream->calls;
  for (const rh_step *step = launch + 1; step <= launch + launch->index; step++, call++) {
    call->work = step->work;
    call->port = ports[step->index];
    call->kind = step->kind;
    call->transfer.end.run = step->kind == RH_STEP_COLLECTIVE ? end_collective : end_message;
  }
  stream->bound = launch;
  stream->after_bound = launch + launch->index + 1;
  stream->calls_end = call;
}

static HOT rh_status start_calls(rh_compiled_run *run, rh_compiled_stream *stream,
                                 const rh_step *launch) {
  if (stream->bound != launch)
    bind_calls(stream, launch);
  stream->unfinished = launch->index;
  if (stream->shares_gpu)
    RH_TRY(rh_gpu_take(&stream->model->gpu, (int64_t)launch->channels, 0));
  rh_compiled_call *call = stream->calls;
  do
    RH_TRY(call->kind == RH_STEP_COLLECTIVE ? arrive_at_collective(run, call)
                                            : arrive_with_message(run, call));
  while (++call < stream->calls_end);
  return RH_OK;
}

// Calls also wait for their communicators, and for the other streams of their launch.
static rh_status start_calls_in_turn(rh_engine *engine, rh_task *task) {
  rh_compiled_run *run = rh_compiled_run_of(engine);
  rh_compiled_stream *stream = stream_of(task);
  const rh_step *launch = stream->actor.cursor.step;
  for (const rh_step *call = launch + 1; stream->shares_queues && call <= launch + launch->index;
       call++) {
    rh_compiled_stream *other = &stream->host->streams[call->stream];
    if (rh_actor_waits_for(&stream->actor, stream->queues[call->queue]) ||
        rh_actor_waits_for(&stream->actor, (rh_stream_mark){other, stream->actor.cursor.launches}))
      return RH_OK;
    rh_caused_time_advance(run->path, &stream->start, stream->host->queues_free[call->queue]);
    rh_caused_time_advance(run->path, &stream->start, other->start);
  }
  return start_calls(run, stream, launch);
}

static rh_status end_kernel(rh_engine *engine, rh_task *task) {
  rh_compiled_run *run = rh_compiled_run_of(engine);
  rh_compiled_stream *stream = stream_of(task);
  rh_compiled_work *work = stream->actor.cursor.step->work;
  rh_caused_time end = {task->time};
  bool is_over = true;
  if (stream->kernel)
    RH_TRY(rh_gpu_finish_kernel(&stream->model->gpu, stream->kernel, &is_over));
  if (!is_over)
    return RH_OK;
  close_interval(&stream->model->computing, end.time);
  close_interval(&stream->model->busy, end.time);
  RH_TRY(rh_compiled_add_node(run, stream, work, end.time, &end.cause));
  RH_TRY(rh_compiled_record(run, stream, work, stream->start.time, end.time));
  rh_caused_time_set(run->path, &stream->start, end);
  return retire(run, stream);
}

static rh_status start_kernel(rh_engine *engine, rh_task *task) {
  rh_compiled_stream *stream = stream_of(task);
  const rh_nanoseconds start = stream->start.time;
  open_interval(&stream->model->computing, start);
  open_interval(&stream->model->busy, start);
  const rh_compiled_terms *terms = stream->actor.cursor.step->work->terms;
  RH_TRY(schedule(rh_compiled_run_of(engine), stream, rh_time_after(start, terms->duration),
                  end_kernel));
  return stream->shares_gpu
             ? rh_gpu_start_kernel(&stream->model->gpu, terms->share, task, &stream->kernel)
             : RH_OK;
}

// It first runs at the wait's start. An event that was reached by then has held nothing up.
static rh_status end_wait(rh_engine *engine, rh_task *task) {
  rh_compiled_run *run = rh_compiled_run_of(engine);
  rh_compiled_stream *stream = stream_of(task);
  const rh_step *step = stream->actor.cursor.step;
  if (rh_actor_waits_for(&stream->actor, stream->events[step->index]))
    return RH_OK;
  const rh_caused_time end =
      stream->actor.reached.time > stream->start.time ? stream->actor.reached : stream->start;
  RH_TRY(rh_compiled_record(run, stream, step->work, end.time, end.time));
  rh_caused_time_set(run->path, &stream->start, end);
  return retire(run, stream);
}

// Another stream has run a launch in which this one has calls.
static rh_status end_joint_launch(rh_engine *engine, rh_task *task) {
  rh_compiled_run *run = rh_compiled_run_of(engine);
  rh_compiled_stream *stream = stream_of(task);
  rh_caused_time_set(run->path, &stream->start, stream->actor.reached);
  return retire(run, stream);
}

static RH_COLD rh_status wake_waiters(rh_compiled_run *run, rh_compiled_stream *stream) {
  for (rh_compiled_actor **link = &stream->waiters, *waiter; (waiter = *link);) {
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

static inline rh_status stop_at(rh_compiled_run *run, rh_compiled_stream *stream,
                                const rh_step *step) {
  stream->actor.cursor.step = step;
  return stream->waiters ? wake_waiters(run, stream) : RH_OK;
}

// Work begins in order of time, or it would take links from work that comes before it.
static inline rh_status launch(rh_compiled_run *run, rh_compiled_stream *stream,
                               const rh_step *step) {
  RH_TRY(stop_at(run, stream, step));
  if (stream->actor.cursor.clock >= stream->start.time)
    rh_caused_time_advance(
        run->path, &stream->start,
        (rh_caused_time){stream->actor.cursor.clock, stream->resumption->clock.cause});
  const rh_nanoseconds start = stream->start.time;
  const bool is_due = start <= now_of(run);
  if (step->kind == RH_STEP_CALLS)
    return is_due && !stream->shares_queues ? start_calls(run, stream, step)
                                            : schedule(run, stream, start, start_calls_in_turn);
  if (step->kind == RH_STEP_WAIT)
    return schedule(run, stream, start, end_wait);
  return is_due ? start_kernel(run->engine, &stream->actor.task)
                : schedule(run, stream, start, start_kernel);
}

static bool has_call_on(const rh_step *launch, const rh_compiled_stream *stream) {
  for (uint32_t i = 1; i <= launch->index; i++)
    if (launch[i].stream == stream->index)
      return true;
  return false;
}

static RH_COLD rh_status join_launch(rh_compiled_run *run, rh_compiled_stream *stream,
                                     const rh_step *step) {
  const rh_stream_mark end = {&stream->host->streams[step->stream],
                              stream->actor.cursor.launches + 1};
  const bool waits = rh_actor_waits_for(&stream->actor, end);
  assert(waits);
  stream->actor.task.run = end_joint_launch;
  return stop_at(run, stream, step);
}

// Returns false if the host has yet to end its next wait.
static bool resume(rh_compiled_run *run, rh_compiled_stream *stream) {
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

rh_status rh_stream_advance(rh_compiled_run *run, rh_compiled_stream *stream) {
  rh_compiled_cursor *cursor = &stream->actor.cursor;
  for (const rh_step *step = cursor->step;; step++) {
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
