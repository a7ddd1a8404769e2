#include "mock/executors/faults.h"

#include "mock/engine/call.h"
#include "runtime/job/site.h"
#include "runtime/result/finding.h"
#include "runtime/result/result.h"

typedef struct timer {
  rh_task task;
  rh_faults *faults;
  const rh_fault *fault;
} timer;

bool rh_device_is_running(const rh_virtual_device *device) {
  for (size_t i = 0; i < device->hosts.count; i++)
    if (!device->hosts.items[i]->is_finished)
      return true;
  return false;
}

static rh_status report_loss(rh_engine *engine, const rh_fault *fault, rh_site before) {
  rh_arena *arena = &engine->state.arena;
  rh_finding_builder finding = {RH_FINDING_DEVICE_LOST, fault->line, .message.arena = arena};
  RH_TRY(RH_PUSH(arena, finding.devices, fault->device));
  finding.culprits = finding.devices;
  rh_append(&finding.message, "device %d %s ", fault->device.value,
            fault->kind == RH_FAULT_KILL ? "was killed" : "froze");
  rh_finding_builder_mention(&finding, before.thunk);
  if (before.thunk)
    rh_append(&finding.message, "before %s (%s)", rh_site_thunk(before.thunk).text,
              rh_site_place(before, before).text);
  else
    rh_append(&finding.message, "at %s", rh_format_time((double)fault->at).text);
  return rh_finding_builder_submit(&finding, engine->context, engine->state.setup.result);
}

rh_status rh_faults_strike(rh_faults *faults, const rh_fault *fault, rh_site before) {
  rh_engine *engine = faults->engine;
  rh_virtual_device *device = rh_engine_device(engine, fault->device);
  if (!rh_device_is_running(device))
    return RH_OK;
  for (size_t i = 0; i < device->hosts.count; i++)
    device->hosts.items[i]->base.executor->is_lost = !device->hosts.items[i]->is_finished;
  rh_result_note_fault(engine->state.setup.result, (size_t)(fault - faults->job->faults.items));
  RH_TRY(rh_engine_lose_device(engine, device,
                               fault->kind == RH_FAULT_KILL ? RH_DEVICE_KILLED : RH_DEVICE_FROZEN));
  return report_loss(engine, fault, before);
}

static rh_status on_timer(rh_engine *engine, rh_task *task) {
  (void)engine;
  const timer *t = RH_CONTAINER(task, timer, task);
  return rh_faults_strike(t->faults, t->fault, (rh_site){0});
}

bool rh_fault_is_timed(const rh_faults *faults, const rh_fault *fault) {
  return rh_fault_stops_device(fault->kind) && !fault->before &&
         rh_faults_of(faults, fault->device) && rh_engine_device(faults->engine, fault->device);
}

rh_status rh_faults_set_timer(rh_faults *faults, const rh_fault *fault) {
  timer *t;
  RH_TRY(RH_NEW(&faults->engine->state.arena, t, 1));
  *t = (timer){{.run = on_timer}, faults, fault};
  return rh_engine_schedule(faults->engine, &t->task, fault->at);
}

static bool stops_device(const rh_fault *fault, const rh_virtual_host *host) {
  return rh_fault_stops_device(fault->kind) && fault->device.value == host->base.device->id.value;
}

// A host's clock runs ahead, so the host must stop before the fault's own timer fires.
bool rh_faults_have_stopped(const rh_faults *faults, const rh_virtual_host *host,
                            rh_nanoseconds time) {
  for (size_t i = 0; rh_executor_host_of(host)->faults && i < faults->job->faults.count; i++) {
    const rh_fault *fault = &faults->job->faults.items[i];
    if (stops_device(fault, host) && !fault->before && time >= fault->at)
      return true;
  }
  return rh_device_is_lost(host->base.device);
}

const rh_fault *rh_faults_find_named(const rh_faults *faults, const rh_virtual_host *host,
                                     const rh_thunk *thunk) {
  if (!rh_executor_host_of(host)->faults || !thunk || !thunk->info.name)
    return NULL;
  for (size_t i = 0; i < faults->job->faults.count; i++) {
    const rh_fault *fault = &faults->job->faults.items[i];
    if (stops_device(fault, host) && fault->before && strcmp(thunk->info.name, fault->before) == 0)
      return fault;
  }
  return NULL;
}

// Draws a number from -1 to 1. It depends on the seed and on which kernel this is, but neither on
// the schedule nor on the device's id, for which its position in the assignment stands.
static rh_status draw(rh_faults *faults, const rh_host *host, double *number) {
  rh_engine_state *state = &faults->engine->state;
  const int32_t position = rh_device_list_find(faults->job->assignment.devices, host->device->id);
  const uint64_t who = (uint64_t)position << 32 | host->executor->program->index;
  uint64_t *draws;
  RH_TRY(RH_ENSURE(&faults->draws, &state->arena, rh_key_of(host, 0), draws));
  const uint64_t bits = rh_mix(rh_mix(rh_mix(state->setup.seed + 1) + who) + ++*draws);
  *number = (double)(bits >> 11) * 0x1p-52 - 1;
  return RH_OK;
}

static rh_status on_kernel_timed(rh_observer *self, rh_call *call) {
  rh_faults *faults = (rh_faults *)self;
  double factor = 1;
  for (size_t i = 0; i < faults->job->faults.count; i++) {
    const rh_fault *fault = &faults->job->faults.items[i];
    double number;
    if (fault->kind == RH_FAULT_SLOW_DEVICE && fault->device.value == call->op.device.value) {
      factor *= fault->amount;
    } else if (fault->kind == RH_FAULT_JITTER && call->signature.kind == RH_THUNK_COMPUTE) {
      RH_TRY(draw(faults, call->stream->base.host, &number));
      factor *= 1 + fault->amount * number;
    } else {
      continue;
    }
    rh_result_note_fault(faults->engine->state.setup.result, i);
  }
  call->duration = rh_time_of((double)call->duration * factor);
  return RH_OK;
}

static rh_key key_of(rh_device_id device) {
  return rh_key_of(NULL, (uint64_t)device.value);
}

const rh_device_faults *rh_faults_of(const rh_faults *faults, rh_device_id device) {
  return rh_map_get(&faults->by_device, key_of(device));
}

rh_status rh_faults_inject(rh_faults *faults) {
  static const rh_observer_hooks hooks = {.kernel_timed = on_kernel_timed};
  rh_engine *engine = faults->engine;
  const rh_job *job = faults->job;
  for (size_t i = 0; i < job->faults.count; i++) {
    const rh_fault *fault = &job->faults.items[i];
    rh_device_faults *own;
    if ((fault->kind == RH_FAULT_SLOW_DEVICE || fault->kind == RH_FAULT_JITTER) &&
        !faults->observer.hooks)
      rh_engine_observe(engine, &faults->observer, &hooks);
    if (!rh_fault_stops_device(fault->kind))
      continue;
    RH_TRY(RH_ENSURE(&faults->by_device, &engine->state.arena, key_of(fault->device), own));
    own->has_named |= fault->before != NULL;
    own->has_later |= !fault->before && fault->at > 0;
  }
  return RH_OK;
}
