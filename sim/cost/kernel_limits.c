#include "sim/cost/kernel_limits.h"

#include <math.h>

#include "runtime/job/kernel_shape.h"

// Other kernels' data is in the cache too, so a kernel finds its own there only if that is small.
#define RESIDENT_SHARE 0.15

// It takes so long until enough requests are under way to fill the memory's pipelines.
#define MEMORY_RAMP 1500.0

// It takes about this part of the SMs to keep the memory busy.
#define STREAMING_SMS 0.75

// Longer times are all the same to the engine, and this one stays finite in any formula.
#define LONGEST_TIME 1e30

static double rate_factor(const rh_machine *machine, const rh_kernel_shape *shape) {
  switch (shape->type) {
  case RH_F16:
  case RH_BF16:
    return 1;
  case RH_F8E4M3:
  case RH_F8E5M2:
    return machine->rates.f8;
  case RH_PRED:
  case RH_I8:
  case RH_U8:
    return machine->rates.i8;
  case RH_F64:
  case RH_C128:
    return machine->rates.f64;
  default:
    return shape->is_tf32 ? machine->rates.tf32 : machine->rates.f32;
  }
}

double rh_peak_rate(const rh_machine *machine, const rh_kernel_shape *shape) {
  return fmax(machine->flops / 1e9 * rate_factor(machine, shape), 1 / LONGEST_TIME);
}

double rh_clock_slowdown(const rh_machine *machine, rh_type type, double peak_time) {
  if (machine->long_load.applies != 0)
    return (rh_is_f8(type) ? machine->long_load.f8_slowdown : machine->long_load.slowdown) /
           machine->sustained_clock;
  const double ratio = peak_time > 0 ? machine->boost_time / peak_time : 0;
  return 1 + (1 / machine->sustained_clock - 1) / (1 + ratio * ratio);
}

double rh_cached_part(const rh_machine *machine, double bytes, double share) {
  const double ratio = bytes / fmax(machine->cache_size * share, 1);
  return 1 / (1 + ratio * ratio * ratio * ratio);
}

double rh_memory_time(const rh_machine *machine, double bytes, double distinct) {
  const double cached = rh_cached_part(machine, distinct, RESIDENT_SHARE);
  const double streaming =
      fmin(bytes / (machine->memory_bandwidth * machine->memory_efficiency) * 1e9, LONGEST_TIME);
  const double time = streaming * (1 - cached + cached / machine->cache_speedup);
  return time + MEMORY_RAMP * time / (time + MEMORY_RAMP);
}

rh_kernel_price rh_price_of_limits(double latency, rh_kernel_limits limits, double overlap) {
  const double sm_time = fmin(limits.sm_time, LONGEST_TIME);
  const double longer = fmax(sm_time, limits.memory_time);
  const double shorter = fmin(sm_time, limits.memory_time);
  if (longer == 0)
    return (rh_kernel_price){latency, latency};
  const double busy =
      shorter > 0 ? longer * pow(1 + pow(shorter / longer, overlap), 1 / overlap) : longer;
  const double memory_share = limits.memory_time / busy;
  return (rh_kernel_price){latency + busy, latency,
                           fmax(limits.occupancy * sm_time / busy, STREAMING_SMS * memory_share),
                           memory_share};
}

rh_kernel_price rh_price_of_both(rh_kernel_price first, rh_kernel_price second) {
  const double first_busy = first.time - first.latency;
  const double busy = first_busy + (second.time - second.latency);
  const double part = busy > 0 ? first_busy / busy : 0;
  return (rh_kernel_price){first.time + second.time, first.latency + second.latency,
                           part * first.sm_share + (1 - part) * second.sm_share,
                           part * first.memory_share + (1 - part) * second.memory_share};
}
