#include "mock/engine/host_thread.h"

#include "mock/engine/fence.h"

// More syncs than this at one instant are a loop that polls a buffer.
enum {
  MOST_FREE_SYNCS = 64
};

rh_status rh_host_init(rh_virtual_host *host, rh_virtual_device *device,
                       const rh_host_callbacks *callbacks) {
  rh_engine *engine = (rh_engine *)device->base.backend;
  rh_engine_state *state = &engine->state;
  *host = (rh_virtual_host){.base.device = &device->base,
                            .engine = engine,
                            .callbacks = callbacks,
                            .number = (uint32_t)state->hosts.count,
                            .clock.time = state->now};
  state->unfinished_hosts++;
  RH_TRY(RH_PUSH(&state->arena, device->hosts, host));
  return RH_PUSH(&state->arena, state->hosts, host);
}

void rh_host_finish(rh_virtual_host *host) {
  host->engine->state.unfinished_hosts -= !host->is_finished;
  host->is_finished = true;
}

// Waits for the host's fences one after another, and then ends its call.
static rh_status on_timer(rh_engine *engine, rh_task *task) {
  rh_virtual_host *host = RH_CONTAINER(task, rh_virtual_host, timer);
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

rh_status rh_host_set_timer(rh_virtual_host *host, rh_nanoseconds time, rh_completion *done) {
  host->completion = done;
  host->timer.run = on_timer;
  return rh_engine_schedule(rh_engine_of(&host->base), &host->timer, time);
}

rh_status rh_host_sleep(rh_virtual_host *host, rh_site site, rh_nanoseconds time,
                        rh_completion *done) {
  rh_critical_path *path = &host->engine->state.critical_path;
  const rh_nanoseconds end = rh_time_after(host->clock.time, time);
  rh_path_node *node = NULL;
  if (site.thunk)
    RH_TRY(rh_critical_path_add(path, &site, host->base.device->id, host->clock, end, &node));
  rh_critical_path_refer(path, &host->clock.cause, node);
  return rh_host_set_timer(host, end, done);
}

static rh_status await_stream(rh_virtual_host *host, rh_virtual_stream *stream) {
  rh_engine *engine = rh_engine_of(&host->base);
  rh_fence *fence;
  RH_TRY(rh_fence_insert(engine, stream, &fence));
  return RH_PUSH(&engine->state.arena, host->fences, fence);
}

rh_nanoseconds rh_time_after_polling(rh_polling *polling, rh_nanoseconds clock) {
  polling->idle_syncs = clock == polling->last_sync ? polling->idle_syncs + 1 : 0;
  polling->last_sync =
      rh_time_after(clock, polling->idle_syncs > MOST_FREE_SYNCS ? RH_MICROSECOND : 0);
  return polling->last_sync;
}

rh_status rh_host_synchronize(rh_host *host, rh_stream *stream, rh_completion *done) {
  const rh_virtual_device *device = (rh_virtual_device *)host->device;
  RH_NOTIFY(rh_engine_of(host), synchronized, (rh_virtual_host *)host, (rh_virtual_stream *)stream);
  if (stream)
    RH_TRY(await_stream((rh_virtual_host *)host, (rh_virtual_stream *)stream));
  for (size_t h = 0; !stream && h < device->hosts.count; h++)
    for (size_t s = 0; s < device->hosts.items[h]->streams.count; s++)
      RH_TRY(await_stream((rh_virtual_host *)host, device->hosts.items[h]->streams.items[s]));
  rh_virtual_host *own = (rh_virtual_host *)host;
  return rh_host_set_timer(own, rh_time_after_polling(&own->polling, own->clock.time), done);
}
