#include "cli/bench_scenario.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/element.h"
#include "base/map.h"

// The names of the thunks that bound and make up each half of a row.
static const struct half {
  const char *buffer; // that has its result
  const char *start;
  const char *call;
  const char *end;
} halves[] = {{"received", "start", "out of place", "end"},
              {"both", "start in place", "in place", "end in place"}};

#define OWN_SHARE "both[device * count:(device + 1) * count]"

// Values that vary along a buffer are worked out one by one, which would be most of a large row's
// time.
enum {
  MOST_VARIED_BYTES = 256 << 10
};

static const char *varied(const rh_measured_row *row, const char *index) {
  return row->bytes <= MOST_VARIED_BYTES ? index : "(devices - 1)";
}

// Small whole numbers, so that every type holds them and any order of reduction is exact. In a
// reduction each element comes from one rank, and the others give what changes nothing.
static rh_phrase value_of(const rh_measured_row *row, const char *rank, const char *index) {
  const int precision = rh_type_precision(row->type);
  const int period = precision && precision < 8 ? 7 : 101;
  return rh_phrase_of("1 + (%s + 3 * (%s)) %% %d", varied(row, index), rank, period);
}

// A byte cannot hold a value times the number of ranks.
static bool is_scaled_for_average(const rh_measured_row *row) {
  return strcmp(row->op, "avg") == 0 && rh_type_size(row->type) > 1;
}

static rh_phrase input_of(const rh_measured_row *row) {
  if (!row->op)
    return value_of(row, "device", "i");
  const int neutral = strcmp(row->op, "prod") == 0 ? 1 : strcmp(row->op, "min") == 0 ? 112 : 0;
  return rh_phrase_of("%s %% devices == device ? (%s)%s : %d", varied(row, "i"),
                      value_of(row, "0", "i").text, is_scaled_for_average(row) ? " * devices" : "",
                      neutral);
}

static rh_phrase reduced_of(const rh_measured_row *row, const char *index) {
  const rh_phrase value = value_of(row, "0", index);
  if (strcmp(row->op, "avg") != 0 || is_scaled_for_average(row))
    return value;
  return rh_phrase_of("(%s)%s / devices", value.text, rh_type_precision(row->type) ? " * 1.0" : "");
}

static rh_phrase output_of(rh_benchmark collective, const rh_measured_row *row, bool is_in_place) {
  switch (collective) {
  case RH_BENCH_ALL_GATHER:
    return value_of(row, "i / count", "i % count");
  case RH_BENCH_ALLTOALL:
    return value_of(row, "i / count", "device * count + i % count");
  case RH_BENCH_BROADCAST:
    return value_of(row, "root", "i");
  case RH_BENCH_SENDRECV:
    return value_of(row, "(device - 1) % devices", "i");
  case RH_BENCH_REDUCE_SCATTER:
    return reduced_of(row, is_in_place ? "i" : "device * count + i");
  default:
    return reduced_of(row, "i");
  }
}

static void add_call(rh_text *text, rh_benchmark collective, const rh_measured_row *row,
                     bool is_in_place, const char *name) {
  const char *in = collective == RH_BENCH_ALL_GATHER ? OWN_SHARE : "both";
  const char *out = collective == RH_BENCH_REDUCE_SCATTER ? OWN_SHARE : "both";
  rh_text_add(text, "%s: {name: %s, in: \"%s\", out: \"%s\"",
              collective == RH_BENCH_SENDRECV   ? "permute"
              : collective == RH_BENCH_ALLTOALL ? "all_to_all"
                                                : rh_benchmarks[collective].name,
              name, is_in_place ? in : "sent", is_in_place ? out : "received");
  if (row->op)
    rh_text_add(text, ", op: %s", row->op);
  rh_text_add(text, "%s%s}", row->root >= 0 ? ", root: root" : "",
              collective == RH_BENCH_SENDRECV ? ", to: (rank + 1) % ranks" : "");
}

// The hosts set off together after a small all-reduce. A `barrier` would pass through a real
// backend's supervisor, which lets them go one by one.
static void add_half(rh_text *text, const rh_bench_plan *plan, const rh_measured_row *row,
                     bool is_in_place) {
  const rh_benchmark collective = plan->sweep.shape.collective;
  const struct half *half = &halves[is_in_place];
  rh_text_add(text, "  - repeat: {times: warmups, do: [");
  add_call(text, collective, row, is_in_place, "warm-up");
  rh_text_add(text,
              "]}\n  - all_reduce: {name: line up, in: token}\n  - sync: {name: %s}\n"
              "  - repeat: {times: iterations, do: [",
              half->start);
  add_call(text, collective, row, is_in_place, half->call);
  rh_text_add(text, "%s]}\n  - sync: {name: %s}\n",
              plan->sweep.method.is_blocking ? ", sync: {}" : "", half->end);
}

// Calls in place feed on their own output, so one more is made on known values.
static void add_checks(rh_text *text, rh_benchmark collective, const rh_measured_row *row) {
  const bool is_gather = collective == RH_BENCH_ALL_GATHER;
  const bool checks_in_place = rh_benchmarks[collective].checks_in_place;
  const rh_phrase input = is_gather ? value_of(row, "device", "i % count") : input_of(row);
  const char *where = collective == RH_BENCH_REDUCE ? "where: device == root, " : "";
  if (checks_in_place) {
    rh_text_add(text, "  - fill: {out: \"%s\", value: \"%s\"}\n  - ",
                is_gather ? OWN_SHARE : "both", input.text);
    add_call(text, collective, row, true, "check");
    rh_text_add(text, "\n");
  }
  rh_text_add(text, "expect:\n  buffers:\n    received: {%sequals: \"%s\"}\n", where,
              output_of(collective, row, false).text);
  if (checks_in_place)
    rh_text_add(text, "    \"%s\": {%sequals: \"%s\"}\n",
                collective == RH_BENCH_REDUCE_SCATTER ? OWN_SHARE : "both", where,
                output_of(collective, row, true).text);
}

rh_status rh_bench_scenario_write(rh_text *text, const rh_bench_plan *plan,
                                  const rh_measured_row *row) {
  const rh_sweep_shape *shape = &plan->sweep.shape;
  const char *type = rh_type_name(row->type);
  const char *whole = rh_benchmarks[shape->collective].is_split ? "count * devices" : "count";
  const bool checks = plan->checks && row->count;
  // The simulator's pace is that between two calls.
  const uint32_t fewest = plan->sweep.clock == RH_CLOCK_SIMULATED ? 2 : 1;
  rh_text_add(text,
              "scenario: 1\nparams: {count: %" PRIu64 ", root: %d, warmups: %u, iterations: %u}\n"
              "devices: %u\nprocesses: %u\nbuffers:\n",
              row->count, RH_GREATER(row->root, 0), plan->warmups,
              RH_GREATER(plan->sweep.iterations, fewest), shape->ranks, plan->processes);
  rh_text_add(text, "  sent: {type: %s, count: %s, init: \"%s\"}\n", type,
              shape->collective == RH_BENCH_ALL_GATHER ? "count" : whole,
              checks ? input_of(row).text : "0");
  rh_text_add(text, "  received: {type: %s, count: %s, init: 0}\n", type,
              shape->collective == RH_BENCH_REDUCE_SCATTER ? "count" : whole);
  rh_text_add(text, "  both: {type: %s, count: %s, init: 0}\n", type, whole);
  rh_text_add(text, "  token: {count: 1, init: 0}\nthunks:\n");
  add_half(text, plan, row, false);
  add_half(text, plan, row, true);
  if (checks)
    add_checks(text, shape->collective, row);
  return text->failed ? RH_OUT_OF_MEMORY : RH_OK;
}

static bool is_named(const rh_thunk *thunk, const char *name) {
  const char *own = rh_thunk_get_info(thunk)->name;
  return own && strcmp(own, name) == 0;
}

// On one device.
typedef struct window {
  rh_device_id device;
  rh_nanoseconds start;
  rh_nanoseconds end;
  uint32_t calls;
} window;

typedef RH_VECTOR(window *) windows;

// A host times its calls from before the first to after its wait for the last. The simulator goes
// from the end of the first to that of the last, which is the steady pace however few they are.
static rh_status find_windows(rh_arena *scratch, const rh_result *result, const struct half *half,
                              windows *found) {
  const bool is_steady = result->clock == RH_CLOCK_SIMULATED;
  rh_map by_device = {0};
  for (size_t i = 0; i < result->ops.count; i++) {
    const rh_op *op = &result->ops.items[i];
    const bool is_call = is_named(op->site.thunk, half->call);
    const bool starts =
        is_steady ? is_call && op->site.iterations[0] == 0 : is_named(op->site.thunk, half->start);
    if (!is_call && !starts && (is_steady || !is_named(op->site.thunk, half->end)))
      continue;
    window *w;
    RH_TRY(RH_ENSURE(&by_device, scratch, rh_key_of(NULL, (uint64_t)op->device.value), w));
    if (by_device.count > found->count)
      RH_TRY(RH_PUSH(scratch, *found, w));
    w->device = op->device;
    w->calls += is_call && !starts;
    if (starts)
      w->start = op->finished;
    else if (is_call == is_steady)
      w->end = RH_GREATER(w->end, op->finished);
  }
  return RH_OK;
}

static double average_of(const windows *all, rh_average average) {
  double shown = average == RH_AVERAGE_MEAN ? 0 : NAN;
  for (size_t i = 0; i < all->count; i++) {
    const window *w = all->items[i];
    const double time_us = (double)(w->end - w->start) / w->calls / 1000;
    if (average == RH_AVERAGE_MEAN)
      shown += (time_us - shown) / (double)(i + 1);
    else if (average != RH_AVERAGE_FIRST)
      shown = average == RH_AVERAGE_LEAST ? fmin(shown, time_us) : fmax(shown, time_us);
    else if (w->device.value == 0)
      shown = time_us;
  }
  return shown;
}

static double wrong_in(const rh_result *result, const struct half *half) {
  const rh_phrase subject = rh_phrase_of("buffer %s", half->buffer);
  for (size_t i = 0; i < result->checks.count; i++) {
    const rh_check *check = &result->checks.items[i];
    if (strncmp(check->subject, subject.text, strlen(subject.text)) == 0)
      return check->verdict == RH_NOT_CHECKED ? NAN : (double)check->wrong_elements;
  }
  return NAN;
}

rh_status rh_bench_scenario_time(rh_arena *scratch, const rh_bench_plan *plan,
                                 const rh_result *result, rh_measured_row *row) {
  const rh_sweep_shape *shape = &plan->sweep.shape;
  rh_timing *const timings[] = {&row->out_of_place, &row->in_place};
  for (size_t i = 0; i < RH_LENGTH(halves); i++) {
    windows all = {0};
    RH_TRY(find_windows(scratch, result, &halves[i], &all));
    if (all.count == 0 || result->ops_cut_short)
      return RH_FAIL(RH_INTERNAL, "the run has not kept the times of its calls");
    const double time_us = average_of(&all, plan->average);
    const double algbw = time_us > 0 ? (double)row->bytes / time_us / 1000 : 0;
    *timings[i] = (rh_timing){time_us, algbw,
                              algbw * rh_benchmark_bus_factor(shape->collective, shape->ranks),
                              wrong_in(result, &halves[i])};
  }
  return RH_OK;
}

const rh_algorithm_use *rh_bench_scenario_algorithm(const rh_result *result) {
  const rh_algorithm_use *commonest = NULL;
  for (size_t i = 0; result->answers && i < result->answers->algorithms.count; i++) {
    const rh_algorithm_use *use = &result->answers->algorithms.items[i];
    if (is_named(use->thunk, halves[0].call) &&
        (!commonest || use->transfers > commonest->transfers))
      commonest = use;
  }
  return commonest;
}
