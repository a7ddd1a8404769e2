// What the prices of all kernels are made of: the SMs' arithmetic, the memory's traffic, and how
// the two overlap. Times are in nanoseconds.
#ifndef RH_SIM_COST_KERNEL_LIMITS_H
#define RH_SIM_COST_KERNEL_LIMITS_H

#include "sim/cost/kernel_cost.h"

// What a kernel would take if only the SMs, or only the memory, held it up.
typedef struct rh_kernel_limits {
  double sm_time;
  double occupancy; // the part of the SMs that have a tile
  double memory_time;
} rh_kernel_limits;

// The data sheet's operations a nanosecond in the shape's type, on all SMs.
double rh_peak_rate(const rh_machine *machine, const rh_kernel_shape *shape);

// How many times longer arithmetic takes for the clock that a GPU loses as it reaches its power
// limit. `peak_time` is the kernel's time at the peak rate.
double rh_clock_slowdown(const rh_machine *machine, rh_type type, double peak_time);

// Goes from 1 to 0 as `bytes` outgrow that `share` of the L2 cache.
double rh_cached_part(const rh_machine *machine, double bytes, double share);

// The time to move `bytes`, of which `distinct` are different ones.
double rh_memory_time(const rh_machine *machine, double bytes, double distinct);

// `overlap` is the exponent of a norm of the two times: 1 adds them, and more nears the larger.
rh_kernel_price rh_price_of_limits(double latency, rh_kernel_limits limits, double overlap);

// The price of two kernels, one after the other.
rh_kernel_price rh_price_of_both(rh_kernel_price first, rh_kernel_price second);

#endif
