#include "rehearse/sim.h"

#include "base/units.h"
#include "sim/cost.h"

static rh_nanoseconds kernel_time(const rh_world *world, const rh_operation *operation) {
  return rh_time_of(rh_kernel_cost(world->model.machine, operation));
}

static rh_status transfer_time(rh_world *world, const rh_match *match, rh_nanoseconds *time) {
  const rh_device_list *devices = match->clique->key.devices;
  rh_spread *spread;
  RH_TRY(RH_ENSURE(&world->state.model_notes, &world->state.arena, rh_key_of(devices, 0), spread));
  if (spread->ranks == 0)
    *spread = rh_spread_of(world->model.machine, devices);
  *time = rh_time_of(rh_transfer_cost(world->model.machine, match, spread));
  return RH_OK;
}

static bool share_memory(const rh_world *world, const rh_device_list *devices) {
  return rh_spread_of(world->model.machine, devices).nodes == 1;
}

rh_status rh_sim_create(rh_context *context, const rh_machine *machine, rh_backend **backend) {
  const rh_world_model model = {.name = "sim",
                                .clock = RH_CLOCK_SIMULATED,
                                .machine = machine,
                                .launch_time = rh_time_of(machine->launch_time),
                                .kernel_time = kernel_time,
                                .transfer_time = transfer_time,
                                .share_memory = share_memory};
  return rh_world_create(context, &model, backend);
}
