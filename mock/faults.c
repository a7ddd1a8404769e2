#include "mock/faults.h"

#include "mock/gate.h"
#include "runtime/executor.h"
#include "runtime/finding.h"
#include "runtime/site.h"

typedef struct timer {
  rh_task task;
  const rh_fault *fault;
} timer;

// Its hosts count as finished, and nothing more starts or ends on its streams.
static rh_status lose(rh_world *world, rh_virtual_device *device, const rh_fault *fault,
                      const char *when) {
  rh_world_state *state = &world->state;
  bool was_running = false;
  for (size_t i = 0; i < device->hosts.count; i++) {
    rh_virtual_host *host = device->hosts.items[i];
    if (host->is_finished)
      continue;
    was_running = host->is_finished = host->base.executor->is_lost = true;
    host->is_held_back = false;
    state->unfinished_hosts--;
  }
  if (!was_running)
    return RH_OK;
  device->loss = fault;
  state->has_losses = true;
  for (size_t i = 0; fault->kind == RH_FAULT_KILL && i < state->hosts.count; i++)
    rh_gate_nudge(state->hosts.items[i], RH_WAIT_CONNECTION);
  rh_draft draft = {RH_FINDING_DEVICE_LOST, fault->line, .message.arena = &state->arena};
  RH_TRY(RH_PUSH(&state->arena, draft.devices, fault->device));
  draft.culprits = draft.devices;
  rh_text_add(&draft.message, "device %d %s %s", fault->device.value,
              fault->kind == RH_FAULT_KILL ? "was killed" : "froze", when);
  return rh_draft_submit(&draft, world->context, state->setup.result);
}

static rh_status strike(rh_world *world, rh_task *task) {
  const rh_fault *fault = RH_CONTAINER(task, timer, task)->fault;
  return lose(world, rh_world_device(world, fault->device), fault,
              rh_phrase_of("at %s", rh_time_phrase((double)fault->at).text).text);
}

rh_status rh_faults_begin(rh_world *world) {
  const rh_job *job = world->state.setup.job;
  for (size_t i = 0; i < job->faults.count; i++) {
    const rh_fault *fault = &job->faults.items[i];
    rh_virtual_device *device =
        fault->kind <= RH_FAULT_FREEZE ? rh_world_device(world, fault->device) : NULL;
    world->state.stretches_kernels |=
        fault->kind == RH_FAULT_SLOW_DEVICE || fault->kind == RH_FAULT_JITTER;
    if (device)
      device->is_doomed = true;
    if (!device || fault->before)
      continue;
    timer *t;
    RH_TRY(RH_NEW(&world->state.arena, t, 1));
    *t = (timer){{.run = strike}, fault};
    RH_TRY(rh_world_schedule(world, &t->task, fault->at));
  }
  return RH_OK;
}

rh_status rh_faults_stop_host(rh_virtual_host *host, const rh_host_action *action, bool *stops) {
  rh_virtual_device *device = (rh_virtual_device *)host->base.device;
  const rh_job *job = host->world->state.setup.job;
  const char *name = action->thunk ? action->thunk->info.name : NULL;
  *stops = device->loss != NULL;
  for (size_t i = 0; device->is_doomed && !*stops && i < job->faults.count; i++) {
    const rh_fault *fault = &job->faults.items[i];
    if (fault->kind > RH_FAULT_FREEZE || fault->device.value != device->base.id.value)
      continue;
    // A host's clock runs ahead, so it stops before the fault's own task comes.
    *stops =
        fault->before ? name && strcmp(name, fault->before) == 0 : host->clock.time >= fault->at;
    if (!*stops || !fault->before)
      continue;
    const rh_site site = rh_executor_site(host->base.executor, action->thunk);
    return lose(host->world, device, fault,
                rh_phrase_of("before %s (%s)", rh_site_thunk(site.thunk).text,
                             rh_site_place(site, site).text)
                    .text);
  }
  return RH_OK;
}

// From -1 to 1. It depends on the seed and on which kernel this is, and not on the schedule.
// Draws go by the device's place in the assignment, so that its number changes no time.
static double draw(rh_virtual_host *host) {
  const rh_program *program = host->base.executor->program;
  const int32_t place =
      rh_device_list_find(program->job->assignment.devices, host->base.device->id);
  const uint64_t who = (uint64_t)place << 32 | program->index;
  const uint64_t bits =
      rh_mix(rh_mix(rh_mix(host->world->state.setup.seed + 1) + who) + ++host->draws);
  return (double)(bits >> 11) * 0x1p-52 - 1;
}

rh_nanoseconds rh_faults_stretch(rh_virtual_host *host, rh_thunk_kind kind, rh_nanoseconds time) {
  const rh_job *job = host->world->state.setup.job;
  double factor = 1;
  for (size_t i = 0; i < job->faults.count; i++) {
    const rh_fault *fault = &job->faults.items[i];
    if (fault->kind == RH_FAULT_SLOW_DEVICE && fault->device.value == host->base.device->id.value)
      factor *= fault->amount;
    if (fault->kind == RH_FAULT_JITTER && kind == RH_THUNK_COMPUTE)
      factor *= 1 + fault->amount * draw(host);
  }
  return rh_time_of((double)time * factor);
}

const rh_virtual_device *rh_faults_find_killed(const rh_world *world,
                                               const rh_device_list *devices) {
  const rh_job *job = world->state.setup.job;
  for (size_t i = 0; world->state.has_losses && i < job->faults.count; i++) {
    const rh_fault *fault = &job->faults.items[i];
    const rh_virtual_device *device = rh_world_device(world, fault->device);
    if (fault->kind == RH_FAULT_KILL && device && device->loss == fault &&
        rh_device_list_find(devices, fault->device) >= 0)
      return device;
  }
  return NULL;
}
