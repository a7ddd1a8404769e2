#include "workloads/bench/timing.h"

#include <math.h>

#include "base/map.h"

// A half's times on one device.
typedef struct window {
  rh_device_id device;
  rh_nanoseconds start;        // the host's, before the first launch
  rh_nanoseconds enqueued;     // after the last launch
  rh_nanoseconds end;          // after its wait for that
  rh_nanoseconds first_finish; // the GPU's, of the first launch
  rh_nanoseconds last_finish;
  uint32_t calls;
} window;

typedef RH_VECTOR(window *) windows;

// A device's ops come in order, so those of a graph's untimed round are overwritten or passed over.
static rh_status find_windows(rh_arena *scratch, const rh_result *result,
                              const rh_bench_setup *setup, const rh_bench_half *half,
                              windows *found) {
  const uint32_t up_to_first_finish =
      rh_bench_counts_of(setup).calls_in_launch * (setup->sweep.method.graph_launches ? 2 : 1);
  rh_map by_device = {0};
  for (const rh_op *op = result->ops.items; op < result->ops.items + result->ops.count; op++) {
    const uint32_t line = rh_thunk_get_info(op->site.thunk)->line;
    const bool is_call = line == half->call;
    const bool starts = line == half->start;
    if (!is_call && !starts && line != half->end)
      continue;
    window *w;
    RH_TRY(RH_ENSURE(&by_device, scratch, rh_key_of(NULL, (uint64_t)op->device.value), w));
    if (by_device.count > found->count)
      RH_TRY(RH_PUSH(scratch, *found, w));
    w->device = op->device;
    if (is_call) {
      w->last_finish = RH_MAX_OF(w->last_finish, op->finished);
      if (++w->calls == up_to_first_finish)
        w->first_finish = w->last_finish;
    } else if (starts) {
      w->start = op->finished;
    } else {
      w->enqueued = op->enqueued;
      w->end = op->finished;
    }
  }
  return RH_OK;
}

// A host times its calls from before the first to after its wait for the last. The simulator goes
// from the end of the first launch to that of the last, which is the steady pace however few they
// are.
static double time_of_call(const window *w, rh_bench_counts counts, bool is_steady) {
  const rh_nanoseconds span = is_steady ? w->last_finish - w->first_finish : w->end - w->start;
  return (double)span / (counts.launches - is_steady) / counts.calls_in_launch / 1000;
}

static double average_of(const windows *all, const rh_bench_setup *setup, bool is_steady) {
  const rh_average average = setup->average;
  double shown = average == RH_AVERAGE_MEAN ? 0 : NAN;
  for (size_t i = 0; i < all->count; i++) {
    const window *w = all->items[i];
    const double time_us = time_of_call(w, rh_bench_counts_of(setup), is_steady);
    if (average == RH_AVERAGE_MEAN)
      shown += (time_us - shown) / (double)(i + 1);
    else if (average != RH_AVERAGE_FIRST)
      shown = average == RH_AVERAGE_LEAST ? fmin(shown, time_us) : fmax(shown, time_us);
    else if (w->device.value == 0)
      shown = time_us;
  }
  return shown;
}

// As in nccl-tests it is rank 0's whatever -a says, and is not divided by a graph's launches.
static double host_time_of(const windows *all, const rh_bench_setup *setup) {
  const rh_bench_counts counts = rh_bench_counts_of(setup);
  const window *first = all->items[0];
  for (size_t i = 1; i < all->count; i++)
    first = all->items[i]->device.value < first->device.value ? all->items[i] : first;
  return (double)(first->enqueued - first->start) / counts.launches / counts.calls_in_launch /
         1000 * RH_MAX_OF(setup->sweep.method.graph_launches, 1);
}

static double wrong_in(const rh_result *result, const rh_bench_half *half) {
  for (size_t i = 0; i < result->checks.count; i++) {
    const rh_check *check = &result->checks.items[i];
    if (half->check && check->line == half->check)
      return check->verdict == RH_NOT_CHECKED ? NAN : (double)check->wrong_elements;
  }
  return NAN;
}

// The run is almost nothing but these calls, so each has its share of the run's range.
static void add_range(const rh_result *result, rh_timing *timing) {
  if (!result->answers)
    return;
  const double time = (double)RH_MAX_OF(rh_result_time(result), 1);
  timing->time_low_us = timing->time_us * ((double)result->answers->time_low / time);
  timing->time_high_us = timing->time_us * ((double)result->answers->time_high / time);
}

rh_status rh_bench_time_row(rh_arena *scratch, const rh_bench_setup *setup,
                            const rh_bench_handles *handles, const rh_result *result,
                            rh_measured_row *row) {
  const rh_sweep_shape *shape = &setup->sweep.shape;
  const rh_sweep_method *method = &setup->sweep.method;
  rh_timing *const timings[] = {&row->out_of_place, &row->in_place};
  for (size_t i = 0; i < RH_BENCH_HALVES; i++) {
    windows all = {0};
    RH_TRY(find_windows(scratch, result, setup, &handles->halves[i], &all));
    if (all.count == 0 || result->ops_cut_short)
      return RH_FAIL(RH_INTERNAL, "the run has not kept the times of its calls");
    const double time_us = average_of(&all, setup, result->clock == RH_CLOCK_SIMULATED);
    const double algbw = time_us > 0 ? (double)row->bytes / time_us / 1000 : 0;
    *timings[i] = (rh_timing){method->is_cpu_time ? host_time_of(&all, setup) : time_us, algbw,
                              algbw * rh_benchmark_bus_factor(shape->collective, shape->ranks),
                              wrong_in(result, &handles->halves[i])};
    add_range(result, timings[i]);
  }
  return RH_OK;
}

const rh_algorithm_use *rh_bench_algorithm(const rh_bench_handles *handles,
                                           const rh_result *result) {
  const rh_algorithm_use *commonest = NULL;
  for (size_t i = 0; result->answers && i < result->answers->algorithms.count; i++) {
    const rh_algorithm_use *use = &result->answers->algorithms.items[i];
    if (rh_thunk_get_info(use->thunk)->line == handles->halves[0].call &&
        (!commonest || use->transfers > commonest->transfers))
      commonest = use;
  }
  return commonest;
}
