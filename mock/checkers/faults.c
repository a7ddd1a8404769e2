#include "mock/checkers/faults.h"

#include "mock/schedule/deferral.h"
#include "mock/schedule/scheduler.h"
#include "runtime/executor/executor.h"
#include "runtime/job/site.h"
#include "runtime/result/finding.h"
#include "runtime/result/result.h"

typedef struct timer {
  rh_task task;
  const rh_fault *fault;
} timer;

// Its hosts count as finished, and nothing more starts or ends on its streams.
static rh_status lose(rh_engine *engine, rh_virtual_device *device, const rh_fault *fault,
                      const char *when) {
  rh_engine_state *state = &engine->state;
  bool was_running = false;
  for (size_t i = 0; i < device->hosts.count; i++) {
    rh_virtual_host *host = device->hosts.items[i];
    if (host->is_finished)
      continue;
    was_running = host->is_finished = host->base.executor->is_lost = true;
    host->is_throttled = false;
    state->unfinished_hosts--;
  }
  if (!was_running)
    return RH_OK;
  device->loss = fault;
  rh_result_note_fault(state->setup.result, (size_t)(fault - state->setup.job->faults.items));
  state->has_losses = true;
  for (size_t i = 0; fault->kind == RH_FAULT_KILL && i < state->hosts.count; i++)
    rh_gate_nudge(state->hosts.items[i], RH_WAIT_CONNECTION);
  rh_finding_builder draft = {RH_FINDING_DEVICE_LOST, fault->line, .message.arena = &state->arena};
  RH_TRY(RH_PUSH(&state->arena, draft.devices, fault->device));
  draft.culprits = draft.devices;
  rh_append(&draft.message, "device %d %s %s", fault->device.value,
            fault->kind == RH_FAULT_KILL ? "was killed" : "froze", when);
  return rh_finding_builder_submit(&draft, engine->context, state->setup.result);
}

bool rh_device_is_running(const rh_virtual_device *device) {
  for (size_t i = 0; i < device->hosts.count; i++)
    if (!device->hosts.items[i]->is_finished)
      return true;
  return false;
}

rh_status rh_faults_strike(rh_engine *engine, const rh_fault *fault) {
  return lose(engine, rh_engine_device(engine, fault->device), fault,
              rh_format("at %s", rh_format_time((double)fault->at).text).text);
}

rh_status rh_faults_strike_before(rh_virtual_host *host, const rh_fault *fault,
                                  const rh_thunk *thunk) {
  const rh_site site = rh_executor_site(host->base.executor, thunk);
  return lose(
      host->engine, (rh_virtual_device *)host->base.device, fault,
      rh_format("before %s (%s)", rh_site_thunk(site.thunk).text, rh_site_place(site, site).text)
          .text);
}

static rh_status ring(rh_engine *engine, rh_task *task) {
  return rh_faults_strike(engine, RH_CONTAINER(task, timer, task)->fault);
}

static rh_status set_timer(rh_engine *engine, const rh_fault *fault) {
  timer *t;
  RH_TRY(RH_NEW(&engine->state.arena, t, 1));
  *t = (timer){{.run = ring}, fault};
  return rh_engine_schedule(engine, &t->task, fault->at);
}

rh_status rh_faults_begin(rh_engine *engine) {
  rh_engine_state *state = &engine->state;
  const rh_job *job = state->setup.job;
  state->turns.orders_teardown = rh_scheduler_order_teardown(engine);
  state->turns.has_time_passed = true;
  // A real backend runs a job without its faults, so its reference run does too.
  for (size_t i = 0; !state->is_reference && i < job->faults.count; i++) {
    const rh_fault *fault = &job->faults.items[i];
    rh_virtual_device *device =
        rh_fault_stops_device(fault->kind) ? rh_engine_device(engine, fault->device) : NULL;
    state->stretches_kernels |=
        fault->kind == RH_FAULT_SLOW_DEVICE || fault->kind == RH_FAULT_JITTER;
    if (!device)
      continue;
    const bool is_deferred = state->turns.orders_teardown && !fault->before && fault->at > 0;
    device->has_pending_fault = true;
    device->has_named_fault |= fault->before != NULL;
    device->has_timed_fault |= is_deferred;
    state->turns.has_time_passed &= !is_deferred;
    if (!fault->before)
      RH_TRY(is_deferred ? rh_defer_fault(engine, fault) : set_timer(engine, fault));
  }
  return RH_OK;
}

static bool stops_device(const rh_fault *fault, const rh_virtual_host *host) {
  return rh_fault_stops_device(fault->kind) && fault->device.value == host->base.device->id.value;
}

// A host's clock runs ahead, so it stops before the fault's own task comes. Under a schedule only
// its sleeps say how late it is.
bool rh_faults_have_stopped(const rh_virtual_host *host) {
  const rh_virtual_device *device = (const rh_virtual_device *)host->base.device;
  const rh_engine_state *state = &host->engine->state;
  const rh_nanoseconds time = state->turns.orders_teardown ? host->gate->slept : host->clock.time;
  for (size_t i = 0; device->has_pending_fault && i < state->setup.job->faults.count; i++) {
    const rh_fault *fault = &state->setup.job->faults.items[i];
    if (stops_device(fault, host) && !fault->before && time >= fault->at)
      return true;
  }
  return device->loss != NULL;
}

const rh_fault *rh_faults_find_named(const rh_virtual_host *host, const rh_thunk *thunk) {
  const rh_job *job = host->engine->state.setup.job;
  if (!((const rh_virtual_device *)host->base.device)->has_named_fault || !thunk ||
      !thunk->info.name)
    return NULL;
  for (size_t i = 0; i < job->faults.count; i++) {
    const rh_fault *fault = &job->faults.items[i];
    if (stops_device(fault, host) && fault->before && strcmp(thunk->info.name, fault->before) == 0)
      return fault;
  }
  return NULL;
}

// From -1 to 1. It depends on the seed and on which kernel this is, and not on the schedule.
// Draws go by the device's place in the assignment, so that its number changes no time.
static double draw(rh_virtual_host *host) {
  const rh_program *program = host->base.executor->program;
  const int32_t place =
      rh_device_list_find(program->job->assignment.devices, host->base.device->id);
  const uint64_t who = (uint64_t)place << 32 | program->index;
  const uint64_t bits =
      rh_mix(rh_mix(rh_mix(host->engine->state.setup.seed + 1) + who) + ++host->draws);
  return (double)(bits >> 11) * 0x1p-52 - 1;
}

rh_nanoseconds rh_faults_stretch(rh_virtual_host *host, rh_thunk_kind kind, rh_nanoseconds time) {
  const rh_job *job = host->engine->state.setup.job;
  double factor = 1;
  for (size_t i = 0; i < job->faults.count; i++) {
    const rh_fault *fault = &job->faults.items[i];
    if (fault->kind == RH_FAULT_SLOW_DEVICE && fault->device.value == host->base.device->id.value)
      factor *= fault->amount;
    else if (fault->kind == RH_FAULT_JITTER && kind == RH_THUNK_COMPUTE)
      factor *= 1 + fault->amount * draw(host);
    else
      continue;
    rh_result_note_fault(host->engine->state.setup.result, i);
  }
  return rh_time_of((double)time * factor);
}

const rh_virtual_device *rh_faults_find_killed(const rh_engine *engine,
                                               const rh_device_list *devices) {
  const rh_job *job = engine->state.setup.job;
  for (size_t i = 0; engine->state.has_losses && i < job->faults.count; i++) {
    const rh_fault *fault = &job->faults.items[i];
    const rh_virtual_device *device = rh_engine_device(engine, fault->device);
    if (fault->kind == RH_FAULT_KILL && device && device->loss == fault &&
        rh_device_list_find(devices, fault->device) >= 0)
      return device;
  }
  return NULL;
}
