#include "sim/cost/cost.h"

#include "sim/cost/collective_cost.h"
#include "sim/cost/kernel_cost.h"

static double time_at(double amount, double rate) {
  return amount / rate * 1e9;
}

double rh_kernel_cost(const rh_machine *machine, const rh_operation *operation) {
  return rh_price_kernel(machine, operation).time;
}

double rh_launch_cost(const rh_machine *machine, uint64_t messages) {
  return (machine->launch_time + (double)messages * machine->message_launch_time) *
         machine->gpus_per_thread;
}

double rh_nic_rate(const rh_machine *machine) {
  return machine->nic_bandwidth * rh_nics_per_link(machine) * machine->nic_efficiency;
}

static rh_transfer_cost copy_cost(const rh_machine *machine, double latency, double bytes) {
  return (rh_transfer_cost){{RH_DIRECT, RH_SIMPLE},
                            latency,
                            time_at(2 * bytes, machine->memory_bandwidth),
                            1,
                            .margins = rh_margins_of(machine, RH_RANGE_KERNEL)};
}

static rh_transfer_cost with_margins(const rh_machine *machine, rh_thunk_kind kind,
                                     const rh_layout *layout, rh_transfer_cost cost) {
  cost.margins =
      rh_transfer_margins(machine, (rh_transfer_shape){kind, layout, rh_wire_share(&cost)});
  return cost;
}

rh_transfer_cost rh_message_cost(const rh_machine *machine, rh_link_scope scope, double bytes) {
  if (scope == RH_SCOPE_SELF)
    return copy_cost(machine, machine->latency, bytes);
  const bool is_network = scope == RH_SCOPE_NETWORK;
  return with_margins(machine, RH_THUNK_SEND, &(rh_layout){2, 1 + is_network, 1 + is_network},
                      rh_send_cost(machine, is_network, bytes));
}

rh_transfer_cost rh_collective_cost(const rh_machine *machine, const rh_layout *layout,
                                    const rh_collective_desc *collective) {
  if (layout->ranks == 1)
    return copy_cost(machine, machine->kernel_time, collective->bytes);
  const rh_call_tuning tuning = rh_tune_collective(machine, layout, collective);
  return with_margins(machine, collective->kind, layout,
                      rh_tuned_cost(machine, layout, collective, tuning));
}
