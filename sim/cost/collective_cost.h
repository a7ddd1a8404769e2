// What each of NCCL's ways to move data really takes.
#ifndef RH_SIM_COST_COLLECTIVE_COST_H
#define RH_SIM_COST_COLLECTIVE_COST_H

#include "sim/cost/nccl_tuning.h"

// The layout has at least two ranks.
rh_transfer_cost rh_plan_cost(const rh_machine *machine, const rh_layout *layout,
                              const rh_collective_desc *request, rh_plan plan);

// A send to another GPU, with its receive.
rh_transfer_cost rh_send_cost(const rh_machine *machine, bool is_network, double bytes);

#endif
