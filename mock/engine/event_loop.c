// The loop that runs all tasks. A deadlock is an empty event queue with work left.
#include "mock/engine/call.h"

// This is small, since one task can be a host's whole turn.
enum {
  TASKS_PER_TIME_CHECK = 64
};

rh_status rh_engine_check_time(const rh_engine *engine) {
  const rh_engine_state *state = &engine->state;
  const rh_nanoseconds limit = state->setup.time_limit;
  if (limit && rh_monotonic_time() - state->epoch > limit)
    return RH_FAIL_BECAUSE(RH_RESOURCE_EXHAUSTED, RH_REASON_TIME_LIMIT,
                           "the time limit of %s ran out", rh_format_time((double)limit).text);
  return RH_OK;
}

// Does what must be done before time passes. That may add tasks to this moment.
static rh_status end_moment(rh_engine *engine) {
  rh_engine_state *state = &engine->state;
  if (state->before_time_passes)
    RH_TRY(state->before_time_passes->run(engine, state->before_time_passes));
  rh_task *last = state->last_of_moment;
  if (!last || !rh_event_queue_is_moment_over(&state->event_queue))
    return RH_OK;
  state->last_of_moment = NULL;
  return last->run(engine, last);
}

rh_status rh_engine_run_tasks(rh_engine *engine) {
  rh_engine_state *state = &engine->state;
  for (uint64_t count = 1; !rh_engine_has_stopped(engine); count++) {
    if (rh_event_queue_is_moment_over(&state->event_queue))
      RH_TRY(end_moment(engine));
    rh_task *task = rh_event_queue_take(&state->event_queue);
    if (!task)
      break;
    state->now = task->time;
    if (state->prefetch)
      state->prefetch(engine, task);
    RH_TRY(task->run(engine, task));
    const rh_status failure = state->failure;
    state->failure = RH_OK;
    RH_TRY(failure);
    if (count % TASKS_PER_TIME_CHECK == 0)
      RH_TRY(rh_engine_check_time(engine));
  }
#ifdef RH_SANITIZED
  rh_engine_check_invariants(engine);
#endif
  return RH_OK;
}

rh_status rh_engine_run_plain_tasks(rh_engine *engine, uint32_t most) {
  rh_event_queue *queue = &engine->state.event_queue;
  for (; most; most--) {
    rh_time_bucket *earliest = queue->heap.items;
    rh_task *task;
    if (!rh_event_queue_is_moment_over(queue) && (task = earliest->first)->next) {
      earliest->first = task->next;
    } else {
      if (rh_event_queue_is_moment_over(queue))
        RH_TRY(end_moment(engine));
      if (!(task = rh_event_queue_take(queue)))
        return RH_OK;
    }
    RH_TRY(task->run(engine, task));
  }
  return RH_OK;
}

static rh_status record_stream(rh_engine *engine, const rh_virtual_stream *stream) {
  for (const rh_queue_entry *entry = stream->queue.first; entry; entry = entry->next)
    for (const rh_call *call = entry->launch; call; call = call->sibling)
      if (call->stream == stream && !call->is_finished)
        RH_TRY(rh_result_add_op(engine->state.setup.result, &call->op));
  return RH_OK;
}

rh_status rh_engine_record_unfinished(rh_engine *engine) {
  for (size_t h = 0; h < engine->state.hosts.count; h++)
    for (size_t s = 0; s < engine->state.hosts.items[h]->streams.count; s++)
      RH_TRY(record_stream(engine, engine->state.hosts.items[h]->streams.items[s]));
  return RH_OK;
}
