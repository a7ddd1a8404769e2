// The simulator's model of the virtual GPUs.
#include "rehearse/sim.h"

#include "base/units.h"
#include "mock/engine/connections.h"
#include "mock/throttle/throttle.h"
#include "sim/breakdown.h"
#include "sim/network/link_load.h"

static rh_nanoseconds launch_time(const rh_world *world, const rh_call *launch) {
  uint64_t messages = 0;
  for (const rh_call *call = launch; call && call->communicator; call = call->sibling) {
    const rh_thunk_kind kind = call->signature.kind;
    if (kind == RH_THUNK_ALL_TO_ALL || kind == RH_THUNK_RAGGED_ALL_TO_ALL)
      messages += 2 * (uint64_t)call->op.ranks;
    else
      messages += kind == RH_THUNK_PERMUTE ? 2 : rh_is_message(kind);
  }
  return rh_time_of(rh_launch_cost(world->model.machine, messages));
}

static rh_nanoseconds kernel_time(const rh_world *world, const rh_operation *operation) {
  return rh_time_of(rh_kernel_cost(world->model.machine, operation));
}

static rh_status end_kernel(rh_world *world, rh_task *task) {
  rh_call *call = RH_CONTAINER(task, rh_call, end);
  rh_station *station = rh_station_of(call);
  rh_coverage_close(&station->computing, task->time);
  rh_coverage_close(&station->busy, task->time);
  return rh_kernel_end(world, task);
}

static rh_status begin_kernel(rh_world *world, rh_call *call) {
  rh_station *station = rh_station_of(call);
  rh_throttle_assert_on_time(world, call->start.time);
  rh_connections_note_start(world, call->start.time);
  rh_coverage_open(&station->computing, call->start.time);
  rh_coverage_open(&station->busy, call->start.time);
  call->end.run = end_kernel;
  return rh_world_schedule(world, &call->end, rh_time_after(call->start.time, call->duration));
}

static rh_status end_transfer(rh_world *world, rh_task *task) {
  rh_match *match = RH_CONTAINER(task, rh_match, end);
  bool is_over;
  RH_TRY(rh_flow_finish(&rh_simulation_of(world)->network, match->model, &is_over));
  if (!is_over)
    return RH_OK;
  for (uint32_t i = 0; i < match->size; i++)
    rh_coverage_close(&rh_station_of(match->calls[i])->busy, task->time);
  return rh_match_end(world, task);
}

static rh_status begin_transfer(rh_world *world, rh_match *match) {
  rh_simulation *sim = rh_simulation_of(world);
  const rh_nanoseconds start = match->latest->launch->start.time;
  rh_flow *flow;
  rh_price price;
  rh_throttle_assert_on_time(world, start);
  rh_connections_note_start(world, start);
  RH_TRY(rh_traffic_of(world, match, &flow, &price));
  for (uint32_t i = 0; i < match->size; i++)
    rh_coverage_open(&rh_station_of(match->calls[i])->busy, start);
  for (uint32_t i = 0; i < (match->is_mixed ? match->size : 1); i++) {
    rh_method_tally *tally = &sim->tallies[match->calls[i]->op.site.thunk->info.index];
    tally->transfers[price.method.algorithm][price.method.protocol] +=
        tally->counted != sim->transfers + 1;
    tally->counted = sim->transfers + 1;
  }
  sim->transfers++;
  match->model = flow;
  match->end.run = end_transfer;
  return rh_flow_start(&sim->network, flow, start, price.wire_time, price.latency, &match->end);
}

static bool share_memory(const rh_world *world, const rh_device_list *devices) {
  return rh_layout_of(world->model.machine, devices, devices->count).domains == 1;
}

rh_status rh_sim_create(rh_context *context, const rh_machine *machine, rh_backend **backend) {
  const rh_world_model model = {.name = "sim",
                                .clock = RH_CLOCK_SIMULATED,
                                .machine = machine,
                                .open = rh_simulation_open,
                                .open_device = rh_station_open,
                                .conclude = rh_answers_gather,
                                .launch_time = launch_time,
                                .kernel_time = kernel_time,
                                .begin_kernel = begin_kernel,
                                .begin_transfer = begin_transfer,
                                .share_memory = share_memory};
  return rh_world_create(context, &model, backend);
}
