// The price of a fused attention kernel, in which an SM takes a tile of one head's queries through
// all the keys that they see.
#ifndef RH_SIM_COST_KERNEL_ATTENTION_H
#define RH_SIM_COST_KERNEL_ATTENTION_H

#include "sim/cost/kernel_cost.h"

// `bytes` is traffic beside that of the operands and the result.
rh_kernel_price rh_price_attention(const rh_machine *machine, const rh_kernel_shape *shape,
                                   double bytes);

#endif
