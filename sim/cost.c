#include "sim/cost.h"

#include <math.h>

static double time_at(double amount, double rate) {
  return amount / rate * 1e9;
}

double rh_kernel_cost(const rh_machine *machine, const rh_operation *operation) {
  if (operation->kind == RH_THUNK_COMPUTE && operation->time != RH_NEVER)
    return (double)operation->time;
  const double passes = operation->kind == RH_THUNK_FILL   ? 1
                        : operation->kind == RH_THUNK_COPY ? 2
                                                           : 3;
  const double bytes =
      operation->bytes + passes * (double)(operation->count * rh_type_size(operation->type));
  return machine->kernel_time +
         fmax(time_at(operation->flops, machine->flops), time_at(bytes, machine->memory_bandwidth));
}

double rh_launch_cost(const rh_machine *machine, uint64_t messages) {
  (void)messages;
  return machine->launch_time * machine->gpus_per_thread;
}

double rh_nvlink_rate(const rh_machine *machine) {
  return machine->nvlink_bandwidth;
}

double rh_nic_rate(const rh_machine *machine) {
  return machine->nic_bandwidth;
}

rh_price rh_price_message(const rh_machine *machine, rh_reach reach, double bytes) {
  const double hops[] = {0, machine->nvlink_hop_latency, machine->nic_hop_latency};
  const double rates[] = {machine->memory_bandwidth / 2, machine->nvlink_bandwidth,
                          machine->nic_bandwidth};
  return (rh_price){
      {RH_DIRECT, RH_SIMPLE}, machine->latency + hops[reach], time_at(bytes, rates[reach]), 1};
}

rh_price rh_price_collective(const rh_machine *machine, const rh_layout *layout,
                             const rh_request *request) {
  const bool is_rooted = request->kind == RH_THUNK_BROADCAST || request->kind == RH_THUNK_REDUCE;
  const double block = request->bytes / layout->ranks;
  const double laps = request->kind == RH_THUNK_ALL_REDUCE ? 2 : 1;
  const double hops = (layout->ranks - layout->domains) * machine->nvlink_hop_latency +
                      (layout->domains - 1) * machine->nic_hop_latency;
  const double network = machine->nic_bandwidth * layout->nics;
  if (layout->ranks == 1)
    return rh_price_message(machine, RH_REACH_SELF, request->bytes);
  if (request->kind == RH_THUNK_ALL_TO_ALL)
    return (rh_price){
        {RH_DIRECT, RH_SIMPLE},
        machine->latency,
        fmax(time_at(block * (layout->most - 1), machine->nvlink_bandwidth),
             time_at(block * layout->fewest * (layout->ranks - layout->fewest), network)),
        1};
  const double bandwidth =
      fmin(machine->nvlink_bandwidth, layout->domains > 1 ? network : INFINITY);
  return (rh_price){{RH_RING, RH_SIMPLE},
                    machine->latency + laps * hops,
                    laps * time_at(request->bytes - (is_rooted ? 0 : block), bandwidth),
                    1};
}
