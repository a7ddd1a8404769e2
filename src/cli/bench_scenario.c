#include "cli/bench_scenario.h"

#include <inttypes.h>
#include <string.h>

#include "base/element.h"

const rh_bench_half rh_bench_halves[] = {{"received", "start", "out of place", "end"},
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
  const rh_bench_half *half = &rh_bench_halves[is_in_place];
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
