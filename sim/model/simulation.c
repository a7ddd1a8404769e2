#include "sim/model/simulation.h"

#include <math.h>

#include "base/error_origin.h"
#include "mock/backend.h"
#include "runtime/context/context.h"

// Under this factor one byte outlasts the end of time. A larger one could make a demand infinite.
#define MAX_SLOWNESS 1e60

static rh_status check_slow_links(const rh_machine *machine, const rh_job *job) {
  for (size_t i = 0; job && i < job->faults.count; i++) {
    const rh_fault *fault = &job->faults.items[i];
    const rh_device_list *devices = job->assignment.devices;
    const uint32_t last_node =
        rh_position_of(machine, devices->ids[rh_device_list_position(devices, devices->count - 1)])
            .node;
    if (fault->kind == RH_FAULT_SLOW_LINK &&
        (fault->node > last_node || fault->nic >= machine->nic_count))
      return rh_status_at_line(
          RH_FAIL(RH_INVALID_ARGUMENT,
                  "line %u: slow_link names NIC %u of node %u, but the job ends at node %u, and "
                  "a node of %s has %.0f NICs",
                  fault->line, fault->nic, fault->node, last_node, machine->name,
                  machine->nic_count),
          fault->line);
  }
  return RH_OK;
}

bool rh_has_spine_links(const rh_machine *machine) {
  bool has = machine->oversubscription > 1;
  for (size_t i = 0; i < machine->overrides.links.count; i++)
    has |= machine->overrides.links.items[i].id.kind == RH_LINK_LEAF;
  return has;
}

rh_status rh_simulation_open(rh_engine *engine) {
  const rh_machine *machine = engine->model.machine;
  rh_engine_state *state = &engine->state;
  rh_simulation *sim;
  const rh_job *job = rh_virtual_job_of(engine);
  RH_TRY(check_slow_links(machine, job));
  RH_TRY(RH_NEW(&state->arena, sim, 1));
  *sim = (rh_simulation){machine, &state->arena, .network.engine = engine,
                         .has_spine_links = rh_has_spine_links(machine)};
  state->model = sim;
  sim->shares_gpus = job && rh_job_may_share_gpu(job);
  sim->gpus = rh_gpus_of(engine, machine);
  if (sim->shares_gpus)
    RH_TRY(rh_channel_counter_open(&sim->channel_counter, machine, &state->arena, job));
  for (rh_link_scope scope = RH_SCOPE_SELF; scope <= RH_SCOPE_NETWORK; scope++)
    sim->last_costs[scope].cost = rh_message_cost(machine, scope, 0);
  RH_TRY(RH_NEW(&state->arena, sim->method_counts, state->setup.result->thunks.count));
  return rh_critical_path_begin(&state->critical_path, &state->arena, state->setup.result);
}

bool rh_fault_slows(const rh_machine *machine, const rh_fault *fault, rh_link_id link) {
  return fault->kind == RH_FAULT_SLOW_LINK && link.kind == RH_LINK_NIC &&
         link.number == fault->node && link.nic <= fault->nic &&
         fault->nic < rh_nic_stripe_end(machine, link.nic);
}

static double slowness_of_one(const rh_machine *machine, const rh_job *job, rh_link_id id) {
  double slowness = rh_link_slowness(machine, id);
  for (size_t i = 0; job && id.kind == RH_LINK_NIC && i < job->faults.count; i++) {
    const rh_fault *fault = &job->faults.items[i];
    if (fault->kind == RH_FAULT_SLOW_LINK && fault->node == id.number && fault->nic == id.nic)
      slowness *= fault->amount;
  }
  return fmin(slowness, MAX_SLOWNESS);
}

// Stripes are of one size, so the slowest NIC sets the pace.
double rh_slowness_of(const rh_machine *machine, const rh_job *job, rh_link_id link) {
  double slowness = slowness_of_one(machine, job, link);
  const uint32_t end = link.kind == RH_LINK_NIC ? rh_nic_stripe_end(machine, link.nic) : 0;
  for (link.nic++; link.nic < end; link.nic++)
    slowness = fmax(slowness, slowness_of_one(machine, job, link));
  return slowness;
}

static rh_status init_link(rh_simulation *sim, rh_link_id id, double rate, rh_link_pair *link) {
  link->id = id;
  link->slowness = rh_slowness_of(sim->machine, rh_virtual_job_of(sim->network.engine), id);
  link->out.byte_time = link->in.byte_time = fmin(1e9 / rate, MAX_SLOWNESS) * link->slowness;
  return RH_PUSH(sim->arena, sim->links, link);
}

// In a folded run, all the links of a class are one.
static rh_key key_of_link(const rh_fold *fold, rh_device_id device, rh_link_id id) {
  if (!fold)
    return (rh_key){id.kind, (uint64_t)id.number << 32 | id.nic};
  const rh_partition *links = ((const rh_fold_links *)fold->model)->partitions[id.kind];
  return (rh_key){id.kind, links->block_class_of[fold->class_of[rh_fold_flatten(fold, device)]]};
}

static rh_status find_link(rh_simulation *sim, rh_device_id device, rh_link_id id, double rate,
                           rh_link_pair **link) {
  RH_TRY(RH_ENSURE(&sim->shared_links, sim->arena,
                   key_of_link(sim->network.engine->state.fold, device, id), *link));
  return (*link)->slowness > 0 ? RH_OK : init_link(sim, id, rate, *link);
}

rh_status rh_sim_device_open(rh_engine *engine, rh_virtual_device *device) {
  rh_simulation *sim = rh_simulation_of(engine);
  const rh_machine *machine = sim->machine;
  const rh_device_id id = device->base.id;
  const rh_position at = rh_position_of(machine, id);
  rh_sim_device *sim_device;
  RH_TRY(RH_NEW(sim->arena, sim_device, 1));
  sim_device->id = id;
  sim_device->position = at;
  sim_device->gpu = (rh_shared_gpu){&sim->gpus};
  device->model = sim_device;
  RH_TRY(RH_PUSH(sim->arena, sim->devices, sim_device));
  RH_TRY(init_link(sim, (rh_link_id){RH_LINK_NVLINK, (uint32_t)id.value}, machine->nvlink_bandwidth,
                   &sim_device->port));
  RH_TRY(find_link(sim, id, (rh_link_id){RH_LINK_NIC, at.node, at.nic}, rh_nic_rate(machine),
                   &sim_device->nic));
  if (!sim->has_spine_links)
    return RH_OK;
  return find_link(sim, id, (rh_link_id){RH_LINK_LEAF, at.leaf},
                   rh_nic_rate(machine) * rh_leaf_width(machine), &sim_device->leaf);
}

// Representatives are opened in the order of their classes.
rh_sim_device *rh_sim_device_for(const rh_engine *engine, uint32_t flattened_id) {
  return rh_simulation_of(engine)->devices.items[engine->state.fold->class_of[flattened_id]];
}
