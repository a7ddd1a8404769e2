#include "mock/host.h"

#include "base/units.h"
#include "mock/fence.h"
#include "rehearse/executor.h"

// More syncs than this at one instant are a loop that polls a buffer.
enum {
  MOST_FREE_SYNCS = 64
};

static rh_status resume(rh_world *world, rh_task *task) {
  rh_virtual_host *host = RH_CONTAINER(task, rh_virtual_host, resume);
  rh_wait wait;
  host->base.should_yield = host->pending >= world->state.window;
  RH_TRY(rh_executor_resume(host->base.executor, &wait));
  if (wait.kind == RH_WAIT_FINISHED) {
    host->is_finished = true;
    world->state.unfinished_hosts--;
  }
  if (wait.kind != RH_WAIT_NOTHING)
    return RH_OK;
  host->is_held_back = host->base.should_yield;
  return host->is_held_back ? RH_OK : rh_world_schedule(world, task, host->clock);
}

rh_status rh_host_create(rh_device *device, rh_executor *executor, rh_host **host) {
  rh_world *world = (rh_world *)device->backend;
  rh_world_state *state = &world->state;
  rh_virtual_host *created;
  RH_TRY(RH_NEW(&state->arena, created, 1));
  *created = (rh_virtual_host){
      .base = {device, executor, false}, .resume.run = resume, .clock = state->now};
  RH_TRY(RH_PUSH(&state->arena, ((rh_virtual_device *)device)->hosts, created));
  RH_TRY(RH_PUSH(&state->arena, state->hosts, created));
  *host = &created->base;
  if (!executor)
    return RH_OK; // a thread of the look-alike's program plays this host
  state->unfinished_hosts++;
  return rh_world_schedule(world, &created->resume, created->clock);
}

rh_nanoseconds rh_host_now(const rh_host *host) {
  return rh_world_stamp(rh_world_of(host), ((const rh_virtual_host *)host)->clock);
}

void rh_host_wake(rh_host *host) {
  rh_world *world = rh_world_of(host);
  rh_virtual_host *woken = (rh_virtual_host *)host;
  woken->clock = RH_GREATER(woken->clock, world->state.now);
  if (!rh_failed(world->state.failure))
    world->state.failure = rh_world_schedule(world, &woken->resume, woken->clock);
}

void rh_host_note_launch(rh_virtual_host *host) {
  rh_world *world = rh_world_of(&host->base);
  host->clock = rh_time_after(host->clock, world->model.launch_time);
  world->state.now = host->clock;
  host->base.should_yield = ++host->pending >= world->state.window;
}

rh_status rh_host_relieve(rh_virtual_host *host) {
  rh_world *world = rh_world_of(&host->base);
  if (!host->is_held_back || host->pending > world->state.window / 2)
    return RH_OK;
  host->is_held_back = false;
  return rh_world_schedule(world, &host->resume, host->clock);
}

// Waits for the host's fences one after another, and then ends its call.
static rh_status ring(rh_world *world, rh_task *task) {
  rh_virtual_host *host = RH_CONTAINER(task, rh_virtual_host, alarm);
  while (host->fences.count) {
    rh_fence *fence = host->fences.items[host->fences.count - 1];
    if (!fence->is_passed || fence->time > task->time)
      return rh_fence_await(world, fence, task, task->time);
    rh_fence_release(world, fence);
    host->fences.count--;
  }
  rh_completion_finish(host->completion, RH_OK);
  return RH_OK;
}

rh_status rh_host_sleep(rh_host *host, rh_nanoseconds time, rh_completion *done) {
  rh_virtual_host *sleeper = (rh_virtual_host *)host;
  sleeper->completion = done;
  sleeper->alarm.run = ring;
  return rh_world_schedule(rh_world_of(host), &sleeper->alarm, rh_time_after(sleeper->clock, time));
}

static rh_status await_stream(rh_virtual_host *host, rh_virtual_stream *stream) {
  rh_world *world = rh_world_of(&host->base);
  rh_fence *fence;
  RH_TRY(rh_fence_insert(world, stream, &fence));
  return RH_PUSH(&world->state.arena, host->fences, fence);
}

// A sync is free, but polling must take time, or what it polls for would never happen.
static rh_nanoseconds polling_time(rh_virtual_host *host) {
  host->idle_syncs = host->clock == host->last_sync ? host->idle_syncs + 1 : 0;
  const rh_nanoseconds time = host->idle_syncs > MOST_FREE_SYNCS ? RH_MICROSECOND : 0;
  host->last_sync = rh_time_after(host->clock, time);
  return time;
}

rh_status rh_host_synchronize(rh_host *host, rh_stream *stream, rh_completion *done) {
  const rh_virtual_device *device = (rh_virtual_device *)host->device;
  if (stream)
    RH_TRY(await_stream((rh_virtual_host *)host, (rh_virtual_stream *)stream));
  for (size_t h = 0; !stream && h < device->hosts.count; h++)
    for (size_t s = 0; s < device->hosts.items[h]->streams.count; s++)
      RH_TRY(await_stream((rh_virtual_host *)host, device->hosts.items[h]->streams.items[s]));
  return rh_host_sleep(host, polling_time((rh_virtual_host *)host), done);
}
