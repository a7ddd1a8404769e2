// The time that each of NCCL's algorithms and protocols takes on idle links.
#ifndef RH_SIM_COST_COLLECTIVE_COST_H
#define RH_SIM_COST_COLLECTIVE_COST_H

#include "sim/cost/nccl_tuning.h"

// The layout has at least two ranks.
rh_transfer_cost rh_tuned_cost(const rh_machine *machine, const rh_layout *layout,
                               const rh_collective_desc *collective, rh_call_tuning tuning);

// The cost of a send to another GPU, with its receive.
rh_transfer_cost rh_send_cost(const rh_machine *machine, bool is_network, double bytes);

#endif
