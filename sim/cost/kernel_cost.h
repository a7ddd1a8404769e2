// What a kernel costs on a GPU that does nothing else, by its type and shape.
#ifndef RH_SIM_COST_KERNEL_COST_H
#define RH_SIM_COST_KERNEL_COST_H

#include "sim/machine/machine.h"

// Times are in nanoseconds. The shares are averages over the time after the latency, from 0 to 1.
// A compute that gives its `time` is all latency.
typedef struct rh_kernel_price {
  double time;
  double latency;      // the part of `time` that other work on the GPU does not lengthen
  double sm_share;     // the part of the SMs that it needs
  double memory_share; // the part of the attainable memory bandwidth that it uses
} rh_kernel_price;

rh_kernel_price rh_price_kernel(const rh_machine *machine, const rh_operation *operation);

#endif
