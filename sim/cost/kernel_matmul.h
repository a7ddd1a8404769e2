// The price of a matrix product. Its result is cut into tiles, which the SMs compute in waves.
#ifndef RH_SIM_COST_KERNEL_MATMUL_H
#define RH_SIM_COST_KERNEL_MATMUL_H

#include "sim/cost/kernel_cost.h"

// `bytes` is traffic beside that of the operands and the result.
rh_kernel_price rh_price_matmul(const rh_machine *machine, const rh_kernel_shape *shape,
                                double bytes);

// Work of no known shape goes at the rate of a product of square matrices with as many flops.
rh_kernel_price rh_price_flops(const rh_machine *machine, const rh_kernel_shape *shape,
                               double flops, double bytes);

#endif
