#include "sim/cost/kernel_matmul.h"

#include <math.h>

#include "base/element.h"
#include "runtime/job/kernel_shape.h"
#include "sim/cost/kernel_limits.h"

// However small a tile is, a step along k waits for its loads: so many nanoseconds for each byte.
#define LEAST_STEP_TIME 0.65

// One SM finds the scale of a row and converts it, at so many bytes a nanosecond.
#define ROW_RATE 30.0

// The tiles of a wave share their operands through this much of the L2 cache.
#define REUSED_SHARE 0.5

// A conversion leaves its result in this much of it.
#define CONVERTED_SHARE 0.3

// A tile loads so much of each row at once.
#define STAGE_BYTES 128

#define MOST_SPLITS 64

typedef struct tile {
  double rows, columns;
} tile;

// The first is the largest in common use. Since Hopper, cuBLAS also has sides between powers of 2.
static const tile tiles[] = {{256, 128}, {128, 256}, {128, 128}, {128, 64}, {64, 128},  {64, 256},
                             {64, 64},   {32, 64},   {16, 64},   {16, 128}, {192, 128}, {128, 192},
                             {160, 128}, {160, 256}, {192, 192}, {96, 128}, {96, 256}};
#define TILES_BEFORE_HOPPER 10

typedef struct product {
  const rh_machine *machine;
  const rh_tile_figures *figures;
  double m, n, k, batch;
  double in_size, out_size; // of an element
  double step_flops;        // for each element of the result and step along k
  double peak_rate;
} product;

static product product_of(const rh_machine *machine, const rh_kernel_shape *shape) {
  const double size = (double)rh_type_size(shape->type);
  const bool is_f8 = rh_is_f8(shape->type);
  return (product){machine,
                   is_f8 ? &machine->f8_matmul.tiles : &machine->matmul.tiles,
                   .in_size = size,
                   .out_size = (double)rh_matmul_result_size(shape->type),
                   .step_flops = rh_type_is_complex(shape->type) ? 8 : 2,
                   .peak_rate = rh_peak_rate(machine, shape)};
}

// An SM's loads and stores are costed in flops of bf16, so that they scale with `gpu.flops`.
static double sm_time_of(const product *p, double flops) {
  return flops * p->machine->sms / p->machine->flops * 1e9;
}

// Loads overlap arithmetic, except where the two take about as long.
static double step_time(const product *p, tile t) {
  const double math = p->step_flops * t.rows * t.columns * p->machine->sms /
                      (p->peak_rate * p->figures->efficiency);
  const double load = sm_time_of(p, (t.rows + t.columns) * p->in_size * p->figures->load_cost);
  return sqrt(sqrt(math * math * math * math + load * load * load * load));
}

static double end_time(const product *p, tile t) {
  return p->figures->tile_time +
         sm_time_of(p, t.rows * t.columns * p->out_size * p->figures->store_cost);
}

static double padded_k(const product *p) {
  return ceil(p->k * p->in_size / STAGE_BYTES) * STAGE_BYTES / p->in_size;
}

static double waves_of(const product *p, double tile_count) {
  const double waves = tile_count / p->machine->sms;
  return waves <= 1 ? 1 : waves + p->figures->last_wave * (ceil(waves) - waves);
}

// The library takes the fastest tile. If that leaves SMs idle it may split k among them, and add
// their parts, which are in f32, in a second kernel.
static rh_kernel_limits best_tiling(const product *p) {
  const rh_machine *machine = p->machine;
  const size_t count = machine->generation >= RH_HOPPER ? RH_LENGTH(tiles) : TILES_BEFORE_HOPPER;
  const double part_time =
      4 * p->batch * p->m * p->n / (machine->memory_bandwidth * machine->memory_efficiency) * 1e9;
  rh_kernel_limits best = {INFINITY};
  for (const tile *t = tiles; t < tiles + count; t++) {
    const double tile_count = p->batch * ceil(p->m / t->rows) * ceil(p->n / t->columns);
    const double loop = padded_k(p) * fmax(step_time(p, *t), LEAST_STEP_TIME * p->in_size);
    const double end = end_time(p, *t);
    for (int splits = 1; splits <= MOST_SPLITS; splits += splits < 4 ? 1 : splits) {
      const double time = waves_of(p, tile_count * splits) * (loop / splits + end) +
                          (splits > 1 ? machine->matmul.split_time + splits * part_time : 0);
      if (time < best.sm_time)
        best = (rh_kernel_limits){time, fmin(tile_count * splits / machine->sms, 1)};
      if (tile_count * splits > machine->sms)
        break;
    }
  }
  return best;
}

static tile f8_tile(double m, bool has_clusters) {
  const double side = m <= 256 ? 64 : 128;
  if (has_clusters)
    return (tile){side, side};
  return (tile){m <= 16 ? 16 : m <= 64 ? 32 : m <= 128 ? 64 : 128, side};
}

// The fp8 kernels that were measured take their tile by m alone, and never split k. Since Hopper,
// two tiles of a large product make a cluster. Rows past the edge of the input are slow to load.
static rh_kernel_limits f8_tiling(const product *p) {
  const bool has_clusters = p->machine->generation >= RH_HOPPER;
  const tile t = f8_tile(p->m, has_clusters);
  const double cluster = has_clusters && p->m > 1024 ? 2 : 1;
  const double down = ceil(p->m / t.rows / cluster) * cluster;
  const double tile_count = p->batch * down * ceil(p->n / t.columns);
  const double padding = p->m > 64 ? 1 - p->m / t.rows / down : 0;
  return (rh_kernel_limits){waves_of(p, tile_count) *
                                (padded_k(p) * step_time(p, t) + end_time(p, t)) *
                                (1 + p->machine->f8_matmul.edge_cost * padding),
                            fmin(tile_count / p->machine->sms, 1)};
}

// Each wave covers a square of the result, and reads its operands again unless the smaller one
// stays in the cache.
static double bytes_read_again(const product *p) {
  const double side = sqrt(p->machine->sms * 128 * (p->in_size == 1 ? 128 : 256));
  const double again = fmax(2 * p->m * p->n / side - (p->m + p->n), 0) * p->k * p->in_size;
  const double smaller = fmin(p->m, p->n) * p->k * p->in_size;
  return p->batch * again * (1 - rh_cached_part(p->machine, smaller, REUSED_SHARE));
}

// The fast kernels load 16 bytes at once. Those for other rows load 4, or single elements.
static double alignment_factor(const rh_machine *machine, const rh_kernel_shape *shape) {
  const uint64_t size = rh_type_size(shape->type);
  const uint64_t row_bytes = (uint64_t)(shape->matmul.n | shape->matmul.k) * size;
  if (size > 2 || row_bytes % 16 == 0 || shape->matmul.n == 1 || shape->matmul.k == 1)
    return 1;
  return fmin(machine->matmul.unaligned_efficiency * (row_bytes % 4 ? 1 : 2), 1);
}

static rh_kernel_price price_quantizing(const product *p, double bytes) {
  const rh_kernel_limits limits = {2 * p->k / ROW_RATE, fmin(p->batch * p->m / p->machine->sms, 1),
                                   rh_memory_time(p->machine, bytes, bytes) /
                                       p->machine->f8_matmul.quantize_efficiency};
  return rh_price_of_limits(p->machine->f8_matmul.quantize_time, limits, 2);
}

rh_kernel_price rh_price_matmul(const rh_machine *machine, const rh_kernel_shape *shape,
                                double bytes) {
  product p = product_of(machine, shape);
  p.m = (double)shape->matmul.m;
  p.n = (double)shape->matmul.n;
  p.k = (double)shape->matmul.k;
  p.batch = (double)shape->matmul.batch;
  const double flops = p.step_flops * p.batch * p.m * p.n * p.k;
  if (flops == 0)
    return rh_price_flops(machine, shape, 0, bytes);
  const bool is_f8 = rh_is_f8(shape->type);
  const double distinct = bytes + rh_matmul_bytes(shape);
  rh_kernel_limits limits = is_f8 ? f8_tiling(&p) : best_tiling(&p);
  limits.sm_time *= rh_clock_slowdown(machine, shape->type, flops / p.peak_rate) /
                    alignment_factor(machine, shape);
  const double quantizing = rh_quantizing_bytes(shape);
  const double converted = quantizing > 0 ? p.batch * p.m * p.k : 0;
  const double cached = converted * rh_cached_part(machine, converted, CONVERTED_SHARE);
  limits.memory_time = rh_memory_time(machine, distinct - cached + bytes_read_again(&p), distinct);
  const rh_kernel_price price =
      rh_price_of_limits(machine->kernel_time, limits, p.figures->overlap);
  return quantizing > 0 ? rh_price_of_both(price_quantizing(&p, quantizing), price) : price;
}

rh_kernel_price rh_price_flops(const rh_machine *machine, const rh_kernel_shape *shape,
                               double flops, double bytes) {
  rh_kernel_limits limits = {.memory_time = rh_memory_time(machine, bytes, bytes)};
  if (flops == 0)
    return rh_price_of_limits(machine->kernel_time, limits, 1);
  const product p = product_of(machine, shape);
  const tile t = rh_is_f8(shape->type) ? (tile){128, 128} : tiles[0];
  const double side = cbrt(flops / p.step_flops);
  const double waves = side * side / (t.rows * t.columns) / machine->sms;
  limits.sm_time = waves * (side * step_time(&p, t) + end_time(&p, t)) *
                   rh_clock_slowdown(machine, shape->type, flops / p.peak_rate);
  limits.occupancy = 1;
  return rh_price_of_limits(machine->kernel_time, limits, p.figures->overlap);
}
