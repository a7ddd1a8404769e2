#include "sim/cost/kernel_attention.h"

#include <math.h>

#include "runtime/job/kernel_shape.h"
#include "sim/cost/kernel_limits.h"

// Queries in a tile, and keys in a step.
#define TILE 128.0

// What the softmax of one score costs, in flops of bf16. The FlashAttention papers' rates for heads
// of 64, 128 and 256 imply it.
#define SOFTMAX_FLOPS 128.0

// The sum of min(x, most) as x goes from 0 to `end`.
static double area_under(double end, double most) {
  return end <= most ? end * end / 2 : most * (end - most / 2);
}

// The keys that a tile of queries goes through, in whole steps.
typedef struct key_counts {
  double mean, most;
} key_counts;

// A causal mask lets the last query see all the keys.
static key_counts keys_of(const rh_attention *a) {
  const double length = (double)a->length;
  const double keys = (double)a->kv_length;
  const double all = ceil(keys / TILE) * TILE;
  const double most = a->window ? fmin((double)a->window + TILE, all) : all;
  if (!a->is_causal)
    return (key_counts){most, most};
  const double seen =
      area_under(keys + TILE / 2, most) - area_under(fmax(keys - length, 0) + TILE / 2, most);
  return (key_counts){fmax(seen / length, TILE * fmin(keys / length, 1)), most};
}

static rh_kernel_limits sm_limits(const rh_machine *machine, const rh_kernel_shape *shape) {
  const rh_attention *a = &shape->attention;
  const rh_attention_figures *figures = &machine->attention;
  const double efficiency = figures->efficiency * a->efficiency *
                            (a->is_backward ? figures->backward_efficiency : 1) *
                            (a->is_portable ? figures->portable_efficiency : 1);
  const double passes = a->is_backward ? 2.5 : 1;
  const double peak_time = rh_flops_of_score(a) / rh_peak_rate(machine, shape);
  const double key_time = TILE * machine->sms *
                          (peak_time + passes * SOFTMAX_FLOPS / machine->flops * 1e9) / efficiency;
  const key_counts keys = keys_of(a);
  const double tile_count = (double)a->batch * (double)a->heads * ceil((double)a->length / TILE);
  const double waves = tile_count / machine->sms;
  const double even = waves * (keys.mean * key_time + passes * figures->tile_time);
  const double longest = keys.most * key_time + passes * figures->tile_time;
  const double time = fmax(longest, even + figures->last_wave * longest * (1 - 1 / fmax(waves, 1)));
  // Its tensor cores are idle for part of the time, so it loses half as much clock as a product.
  const double slowdown =
      rh_clock_slowdown(machine, shape->type, tile_count * TILE * keys.mean * peak_time);
  return (rh_kernel_limits){time * (1 + slowdown) / 2, fmin(waves, 1)};
}

rh_kernel_price rh_price_attention(const rh_machine *machine, const rh_kernel_shape *shape,
                                   double bytes) {
  const rh_attention *a = &shape->attention;
  const rh_attention_figures *figures = &machine->attention;
  if (!a->batch || !a->length || !a->kv_length)
    return rh_price_of_limits(
        machine->kernel_time,
        (rh_kernel_limits){.memory_time = rh_memory_time(machine, bytes, bytes)}, 1);
  // The backward pass reads a gradient and writes one too, and sums the queries' in f32.
  const double head_bytes = (a->is_backward ? 3 : 1) * (double)a->batch *
                            (double)(a->head_size + a->value_size) *
                            (double)rh_type_size(shape->type);
  const double kv_bytes = head_bytes * (double)a->kv_heads * (double)a->kv_length;
  const double all_bytes = bytes + head_bytes * (double)a->heads * (double)a->length + kv_bytes;
  rh_kernel_limits limits = sm_limits(machine, shape);
  limits.memory_time = rh_memory_time(machine, all_bytes, all_bytes);
  const rh_kernel_limits layout = {
      .memory_time =
          a->is_backward ? 0 : figures->kv_passes * rh_memory_time(machine, kv_bytes, all_bytes)};
  return rh_price_of_both(rh_price_of_limits(0, layout, 1),
                          rh_price_of_limits(figures->latency, limits, figures->overlap));
}
