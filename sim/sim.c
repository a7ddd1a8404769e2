// The simulator backend: a timing model that gives the mock's engine the duration of each launch,
// kernel and transfer.
#include "rehearse/sim.h"

#include "base/units.h"
#include "mock/backend.h"
#include "sim/compiled/simulate.h"
#include "sim/model/breakdown.h"
#include "sim/model/link_classes.h"
#include "sim/model/link_load.h"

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

static void price_kernel(const rh_engine *engine, const rh_operation *operation, rh_call *call) {
  const rh_kernel_price price = rh_price_kernel(engine->model.machine, operation);
  call->duration = rh_time_of(price.time);
  call->share = rh_kernel_share(&price);
}

static rh_status end_kernel(rh_engine *engine, rh_task *task) {
  rh_call *call = RH_CONTAINER(task, rh_call, end);
  rh_sim_device *sim_device = rh_sim_device_of(call);
  bool is_over = true;
  if (call->running)
    RH_TRY(rh_gpu_finish_kernel(&sim_device->gpu, call->running, &is_over));
  if (!is_over)
    return RH_OK;
  rh_busy_time_close(&sim_device->computing, task->time);
  rh_busy_time_close(&sim_device->busy, task->time);
  return rh_kernel_end(engine, task);
}

static rh_status begin_kernel(rh_engine *engine, rh_call *call) {
  rh_sim_device *sim_device = rh_sim_device_of(call);
  rh_busy_time_open(&sim_device->computing, call->start.time);
  rh_busy_time_open(&sim_device->busy, call->start.time);
  call->end.run = end_kernel;
  RH_TRY(rh_engine_schedule(engine, &call->end, rh_time_after(call->start.time, call->duration)));
  const rh_gpu_share share = call->share;
  call->running = NULL;
  return rh_simulation_of(engine)->shares_gpus
             ? rh_gpu_start_kernel(&sim_device->gpu, share, &call->end, &call->running)
             : RH_OK;
}

static rh_status take_channels(rh_engine *engine, rh_call *launch) {
  rh_engine_note_start(engine, launch->start.time);
  RH_TRY(rh_count_channels(&rh_simulation_of(engine)->channel_counter, launch, &launch->channels));
  return rh_gpu_take(&rh_sim_device_of(launch)->gpu, launch->channels, 0);
}

static rh_status give_back_channels(rh_engine *engine, rh_call *launch) {
  (void)engine;
  return rh_gpu_take(&rh_sim_device_of(launch)->gpu, -(int64_t)launch->channels, 0);
}

static rh_status take_memory(const rh_match *match, int64_t share) {
  for (uint32_t i = 0; i < match->size; i++)
    RH_TRY(rh_gpu_take(&rh_sim_device_of(match->calls[i])->gpu, 0, share));
  return RH_OK;
}

static rh_status end_transfer(rh_engine *engine, rh_task *task) {
  rh_match *match = RH_CONTAINER(task, rh_match, end);
  bool is_over;
  RH_TRY(rh_flow_finish(&rh_simulation_of(engine)->network, match->model, &is_over));
  if (!is_over)
    return RH_OK;
  for (uint32_t i = 0; i < match->size; i++)
    rh_busy_time_close(&rh_sim_device_of(match->calls[i])->busy, task->time);
  if (rh_simulation_of(engine)->shares_gpus)
    RH_TRY(take_memory(match, -(int64_t)match->memory_share));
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
  if (sim->shares_gpus) {
    match->memory_share = rh_transfer_memory_share(sim->machine, match, &cost);
    RH_TRY(take_memory(match, match->memory_share));
  }
  sim->transfers++;
  match->model = flow;
  match->end.run = end_transfer;
  return rh_flow_start(&sim->network, flow, start, cost.wire_time, cost.latency, &match->end);
}

static bool share_memory(const rh_engine *engine, const rh_device_list *devices) {
  return rh_layout_of(engine->model.machine, devices, devices->count).domains == 1;
}

static rh_status open_simulation(rh_engine *engine) {
  RH_TRY(rh_simulation_open(engine));
  if (rh_simulation_of(engine)->shares_gpus) {
    engine->state.calls_started = take_channels;
    engine->state.calls_finished = give_back_channels;
  }
  return RH_OK;
}

rh_status rh_sim_create(rh_context *context, const rh_machine *machine, rh_backend **backend) {
  const rh_timing_model model = {.name = "sim",
                                 .clock = RH_CLOCK_SIMULATED,
                                 .machine = machine,
                                 .open = open_simulation,
                                 .open_device = rh_sim_device_open,
                                 .conclude = rh_breakdown_compute,
                                 .launch_time = launch_time,
                                 .price_kernel = price_kernel,
                                 .begin_kernel = begin_kernel,
                                 .begin_transfer = begin_transfer,
                                 .share_memory = share_memory,
                                 .run_compiled = rh_compiled_simulate,
                                 .color = rh_color_by_links};
  return rh_virtual_backend_create(context, &model, backend);
}
