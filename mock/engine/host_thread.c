#include "mock/engine/host_thread.h"

#include "base/units.h"
#include "mock/checkers/vector_clock.h"
#include "mock/engine/fence.h"
#include "mock/engine/host_blocking.h"
#include "mock/throttle/throttle.h"
#include "runtime/executor/executor.h"

// More syncs than this at one instant are a loop that polls a buffer.
enum {
  MOST_FREE_SYNCS = 64
};

static rh_status resume(rh_engine *engine, rh_task *task) {
  rh_virtual_host *host = RH_CONTAINER(task, rh_virtual_host, resume);
  rh_wait wait;
  if (host->is_finished)
    return RH_OK; // its device was lost
  bool is_admitted;
  RH_TRY(rh_throttle_admit(engine, host, &is_admitted));
  if (!is_admitted)
    return RH_OK;
  engine->state.running = host;
  const rh_status status = rh_executor_resume(host->base.executor, &wait);
  engine->state.running = NULL;
  RH_TRY(status);
  if (wait.kind == RH_WAIT_FINISHED) {
    host->is_finished = true;
    engine->state.unfinished_hosts--;
  }
  return rh_throttle_end_turn(engine, host);
}

rh_status rh_host_create(rh_device *device, rh_executor *executor, rh_host **host) {
  rh_engine *engine = (rh_engine *)device->backend;
  rh_engine_state *state = &engine->state;
  rh_virtual_host *created;
  RH_TRY(RH_NEW(&state->arena, created, 1));
  *created = (rh_virtual_host){.base = {device, executor, false},
                               .engine = engine,
                               .resume.run = resume,
                               .number = (uint32_t)state->hosts.count,
                               .clock.time = state->now};
  RH_TRY(RH_PUSH(&state->arena, ((rh_virtual_device *)device)->hosts, created));
  RH_TRY(RH_PUSH(&state->arena, state->hosts, created));
  *host = &created->base;
  if (!executor)
    return RH_OK; // a thread of the look-alike's program plays this host
  state->unfinished_hosts++;
  return rh_engine_schedule(engine, &created->resume, created->clock.time);
}

rh_nanoseconds rh_host_now(const rh_host *host) {
  return rh_engine_stamp(rh_engine_of(host), ((const rh_virtual_host *)host)->clock.time);
}

void rh_host_wake(rh_host *host) {
  rh_engine_state *state = &rh_engine_of(host)->state;
  rh_virtual_host *woken = (rh_virtual_host *)host;
  if (!(woken->gate && woken->gate->is_connecting))
    rh_caused_time_advance(&state->critical_path, &woken->clock,
                           state->running ? state->running->clock : (rh_caused_time){state->now});
  if (!rh_failed(state->failure))
    state->failure = rh_throttle_schedule_turn(rh_engine_of(host), woken);
}

// Waits for the host's fences one after another, and then ends its call.
static rh_status ring(rh_engine *engine, rh_task *task) {
  rh_virtual_host *host = RH_CONTAINER(task, rh_virtual_host, alarm);
  while (host->fences.count) {
    rh_fence *fence = host->fences.items[host->fences.count - 1];
    if (!fence->is_passed || fence->passed.time > task->time)
      return rh_fence_await(engine, fence, task, task->time);
    rh_caused_time_advance(&engine->state.critical_path, &host->clock, fence->passed);
    rh_fence_release(engine, fence);
    host->fences.count--;
  }
  host->clock.time = task->time;
  rh_completion_finish(host->completion, RH_OK);
  return RH_OK;
}

rh_status rh_host_set_alarm(rh_virtual_host *host, rh_nanoseconds time, rh_completion *done) {
  host->completion = done;
  host->alarm.run = ring;
  return rh_engine_schedule(rh_engine_of(&host->base), &host->alarm, time);
}

rh_status rh_host_sleep(rh_host *host, rh_nanoseconds time, rh_completion *done) {
  rh_virtual_host *sleeper = (rh_virtual_host *)host;
  rh_critical_path *critical_path = &rh_engine_of(host)->state.critical_path;
  const rh_nanoseconds end = rh_time_after(sleeper->clock.time, time);
  const rh_site site = host->executor
                           ? rh_executor_site(host->executor, rh_executor_thunk(host->executor))
                           : (rh_site){0};
  rh_path_node *step = NULL;
  if (sleeper->gate)
    sleeper->gate->slept = rh_time_after(sleeper->gate->slept, time);
  if (site.thunk)
    RH_TRY(
        rh_critical_path_add(critical_path, &site, host->device->id, sleeper->clock, end, &step));
  rh_critical_path_refer(critical_path, &sleeper->clock.cause, step);
  return rh_host_set_alarm(sleeper, end, done);
}

static rh_status await_stream(rh_virtual_host *host, rh_virtual_stream *stream) {
  rh_engine *engine = rh_engine_of(&host->base);
  rh_fence *fence;
  RH_TRY(rh_fence_insert(engine, stream, &fence));
  return RH_PUSH(&engine->state.arena, host->fences, fence);
}

// A sync is free, but polling must take time, or what it polls for would never happen.
static rh_nanoseconds time_after_polling(rh_virtual_host *host) {
  host->idle_syncs = host->clock.time == host->last_sync ? host->idle_syncs + 1 : 0;
  const rh_nanoseconds time = host->idle_syncs > MOST_FREE_SYNCS ? RH_MICROSECOND : 0;
  host->last_sync = rh_time_after(host->clock.time, time);
  return host->last_sync;
}

rh_status rh_host_synchronize(rh_host *host, rh_stream *stream, rh_completion *done) {
  const rh_virtual_device *device = (rh_virtual_device *)host->device;
  if (((rh_virtual_host *)host)->known)
    rh_vector_clocks_synchronize((rh_virtual_host *)host, (rh_virtual_stream *)stream);
  if (stream)
    RH_TRY(await_stream((rh_virtual_host *)host, (rh_virtual_stream *)stream));
  for (size_t h = 0; !stream && h < device->hosts.count; h++)
    for (size_t s = 0; s < device->hosts.items[h]->streams.count; s++)
      RH_TRY(await_stream((rh_virtual_host *)host, device->hosts.items[h]->streams.items[s]));
  return rh_host_set_alarm((rh_virtual_host *)host, time_after_polling((rh_virtual_host *)host),
                           done);
}
