#include "rehearse/sim.h"

#include "base/units.h"
#include "mock/match.h"
#include "sim/cost.h"

static rh_nanoseconds kernel_time(const rh_world *world, const rh_operation *operation) {
  return rh_time_of(rh_kernel_cost(world->model.machine, operation));
}

static rh_status transfer_time(rh_world *world, const rh_match *match, rh_nanoseconds *time) {
  const rh_device_list *devices = match->clique->key.devices;
  const rh_machine *machine = world->model.machine;
  const rh_signature *call = &match->signature;
  const double bytes = (double)match->calls[0]->op.bytes;
  rh_layout *layout;
  RH_TRY(RH_ENSURE(&world->state.model_notes, &world->state.arena, rh_key_of(devices, 0), layout));
  if (layout->ranks == 0)
    *layout = rh_layout_of(machine, devices, devices->count);
  const rh_price price =
      call->kind >= RH_THUNK_RAGGED_ALL_TO_ALL
          ? rh_price_message(machine, layout->domains > 1 ? RH_REACH_NETWORK : RH_REACH_DOMAIN,
                             bytes)
          : rh_price_collective(machine, layout,
                                &(rh_request){call->kind, call->type, call->op, bytes});
  *time = rh_time_of(price.latency + price.wire_time);
  return RH_OK;
}

static bool share_memory(const rh_world *world, const rh_device_list *devices) {
  return rh_layout_of(world->model.machine, devices, devices->count).domains == 1;
}

rh_status rh_sim_create(rh_context *context, const rh_machine *machine, rh_backend **backend) {
  const rh_world_model model = {.name = "sim",
                                .clock = RH_CLOCK_SIMULATED,
                                .machine = machine,
                                .launch_time = rh_time_of(rh_launch_cost(machine, 0)),
                                .kernel_time = kernel_time,
                                .transfer_time = transfer_time,
                                .share_memory = share_memory};
  return rh_world_create(context, &model, backend);
}
