// The simulator backend: a timing model that gives the mock's engine the duration of each launch,
// kernel and transfer.
#include "rehearse/sim.h"

#include "base/units.h"
#include "mock/backend.h"
#include "sim/model/breakdown.h"
#include "sim/model/link_classes.h"
#include "sim/model/link_load.h"
#include "sim/plan/simulate.h"

static rh_nanoseconds launch_time(const rh_engine *engine, const rh_call *launch) {
  uint64_t messages = 0;
  for (const rh_call *call = launch; call && call->communicator; call = call->sibling) {
    const rh_thunk_kind kind = call->signature.kind;
    if (kind == RH_THUNK_ALL_TO_ALL || kind == RH_THUNK_RAGGED_ALL_TO_ALL)
      messages += 2 * (uint64_t)call->op.ranks;
    else
      messages += kind == RH_THUNK_PERMUTE ? 2 : rh_is_message(kind);
  }
  return rh_time_of(rh_launch_cost(engine->model.machine, messages));
}

static rh_nanoseconds kernel_time(const rh_engine *engine, const rh_operation *operation) {
  return rh_time_of(rh_kernel_cost(engine->model.machine, operation));
}

static rh_status end_kernel(rh_engine *engine, rh_task *task) {
  rh_call *call = RH_CONTAINER(task, rh_call, end);
  rh_sim_device *sim_device = rh_sim_device_of(call);
  rh_busy_time_close(&sim_device->computing, task->time);
  rh_busy_time_close(&sim_device->busy, task->time);
  return rh_kernel_end(engine, task);
}

static rh_status begin_kernel(rh_engine *engine, rh_call *call) {
  rh_sim_device *sim_device = rh_sim_device_of(call);
  rh_busy_time_open(&sim_device->computing, call->start.time);
  rh_busy_time_open(&sim_device->busy, call->start.time);
  call->end.run = end_kernel;
  return rh_engine_schedule(engine, &call->end, rh_time_after(call->start.time, call->duration));
}

static rh_status end_transfer(rh_engine *engine, rh_task *task) {
  rh_match *match = RH_CONTAINER(task, rh_match, end);
  bool is_over;
  RH_TRY(rh_flow_finish(&rh_simulation_of(engine)->network, match->model, &is_over));
  if (!is_over)
    return RH_OK;
  for (uint32_t i = 0; i < match->size; i++)
    rh_busy_time_close(&rh_sim_device_of(match->calls[i])->busy, task->time);
  return rh_match_end(engine, task);
}

static rh_status begin_transfer(rh_engine *engine, rh_match *match) {
  rh_simulation *sim = rh_simulation_of(engine);
  const rh_nanoseconds start = match->latest->launch->start.time;
  rh_flow *flow;
  rh_transfer_cost cost;
  RH_TRY(rh_link_load_of(engine, match, &flow, &cost));
  for (uint32_t i = 0; i < match->size; i++)
    rh_busy_time_open(&rh_sim_device_of(match->calls[i])->busy, start);
  for (uint32_t i = 0; i < (match->is_mixed ? match->size : 1); i++)
    rh_count_method(sim, match->calls[i]->op.site.thunk->info.index, cost.method, cost.margins,
                    rh_match_weight(engine, match));
  sim->transfers++;
  match->model = flow;
  match->end.run = end_transfer;
  return rh_flow_start(&sim->network, flow, start, cost.wire_time, cost.latency, &match->end);
}

static bool share_memory(const rh_engine *engine, const rh_device_list *devices) {
  return rh_layout_of(engine->model.machine, devices, devices->count).domains == 1;
}

rh_status rh_sim_create(rh_context *context, const rh_machine *machine, rh_backend **backend) {
  const rh_timing_model model = {.name = "sim",
                                 .clock = RH_CLOCK_SIMULATED,
                                 .machine = machine,
                                 .open = rh_simulation_open,
                                 .open_device = rh_sim_device_open,
                                 .conclude = rh_breakdown_compute,
                                 .launch_time = launch_time,
                                 .kernel_time = kernel_time,
                                 .begin_kernel = begin_kernel,
                                 .begin_transfer = begin_transfer,
                                 .share_memory = share_memory,
                                 .run_plan = rh_plan_simulate,
                                 .color = rh_color_by_links};
  return rh_virtual_backend_create(context, &model, backend);
}
