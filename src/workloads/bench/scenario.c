#include "workloads/bench/scenario.h"

#include <inttypes.h>
#include <string.h>

#include "base/element.h"
#include "scenario/builder.h"
#include "scenario/writer.h"
#include "workloads/bench/calibration_rows.h"

#define OWN_SHARE "both[device * count:(device + 1) * count]"

// Values that vary along a buffer are worked out one by one, which would be most of a large row's
// time on the mock. A real library could misplace data at any size, so there they always vary.
enum {
  MOST_VARIED_BYTES = 256 << 10
};

// What decides the values of a row's buffers.
typedef struct row_values {
  rh_type type;
  const char *op;
  bool is_varied;
} row_values;

static row_values values_of(const rh_bench_setup *setup, const rh_measured_row *row) {
  return (row_values){row->type, row->op, setup->is_real || row->bytes <= MOST_VARIED_BYTES};
}

static const char *varied(const row_values *row, const char *index) {
  return row->is_varied ? index : "(devices - 1)";
}

// Small whole numbers, so that every type holds them and any order of reduction is exact. In a
// reduction each element comes from one rank, and the others give what changes nothing.
static rh_short_string value_of(const row_values *row, const char *rank, const char *index) {
  const int precision = rh_type_precision(row->type);
  const int period = precision && precision < 8 ? 7 : 101;
  return rh_format("1 + (%s + 3 * (%s)) %% %d", varied(row, index), rank, period);
}

// A byte cannot hold a value times the number of ranks.
static bool is_scaled_for_average(const row_values *row) {
  return strcmp(row->op, "avg") == 0 && rh_type_size(row->type) > 1;
}

static rh_short_string contribution_of(const row_values *row) {
  return rh_format("(%s)%s", value_of(row, "0", "i").text,
                   is_scaled_for_average(row) ? " * devices" : "");
}

// A large reduction's input starts neutral, and gets its contribution from a fill.
static rh_short_string input_of(const row_values *row) {
  if (!row->op)
    return value_of(row, "device", "i");
  const int neutral = strcmp(row->op, "prod") == 0 ? 1 : strcmp(row->op, "min") == 0 ? 112 : 0;
  return row->is_varied
             ? rh_format("i %% devices == device ? %s : %d", contribution_of(row).text, neutral)
             : rh_format("%d", neutral);
}

static rh_short_string reduced_of(const row_values *row, const char *index) {
  const rh_short_string value = value_of(row, "0", index);
  if (strcmp(row->op, "avg") != 0 || is_scaled_for_average(row))
    return value;
  return rh_format("(%s)%s / devices", value.text, rh_type_precision(row->type) ? " * 1.0" : "");
}

static rh_short_string output_of(rh_benchmark collective, const row_values *row, bool is_in_place) {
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

typedef struct builder {
  rh_tree tree;
  const rh_bench_setup *setup;
  const rh_measured_row *row;
  row_values values;
  rh_benchmark collective;
  struct {
    const rh_part *start, *call, *end, *check;
  } halves[RH_BENCH_HALVES];
} builder;

static rh_part *put_named(builder *b, rh_part *block, const char *kind, const char *name) {
  rh_part *arguments = rh_tree_put_thunk(&b->tree, block, kind);
  rh_tree_put(&b->tree, arguments, "name", "%s", name);
  return arguments;
}

// Gives the loop's body.
static rh_part *put_loop(builder *b, rh_part *block, const char *times, const char *variable) {
  rh_part *loop = rh_tree_put_thunk(&b->tree, block, "repeat");
  rh_tree_put(&b->tree, loop, "times", "%s", times);
  if (variable)
    rh_tree_put(&b->tree, loop, "as", "%s", variable);
  return rh_tree_put_list(&b->tree, loop, "do");
}

static rh_part *put_call(builder *b, rh_part *block, bool is_in_place, const char *name) {
  rh_tree *tree = &b->tree;
  const rh_benchmark collective = b->collective;
  const char *in = collective == RH_BENCH_ALL_GATHER ? OWN_SHARE : "both";
  const char *out = collective == RH_BENCH_REDUCE_SCATTER ? OWN_SHARE : "both";
  const rh_thunk_kind kind =
      collective == RH_BENCH_SENDRECV ? RH_THUNK_PERMUTE : rh_benchmark_kind(collective);
  rh_part *call = put_named(b, block, rh_thunk_kind_name(kind), name);
  rh_tree_put(tree, call, "in", "%s", is_in_place ? in : "sent");
  rh_tree_put(tree, call, "out", "%s", is_in_place ? out : "received");
  if (b->row->op)
    rh_tree_put(tree, call, "op", "%s", b->row->op);
  if (b->row->root >= 0)
    rh_tree_put(tree, call, "root", "root");
  if (collective == RH_BENCH_SENDRECV)
    rh_tree_put(tree, call, "to", "(rank + 1) %% ranks");
  return call;
}

// The hosts set off together after a small all-reduce. A `barrier` would pass through a real
// backend's supervisor, which lets them go one by one. A graph is captured by its first launch, so
// it gets a first round that is not timed.
static void put_half(builder *b, rh_part *block, bool is_in_place) {
  const rh_sweep_method *method = &b->setup->sweep.method;
  put_call(b, put_loop(b, block, "warmups", NULL), is_in_place, "warm-up");
  if (method->graph_launches)
    block = put_loop(b, block, "2", "timed");
  rh_tree_put(&b->tree, put_named(b, block, "all_reduce", "line up"), "in", "token");
  b->halves[is_in_place].start =
      put_named(b, block, "sync", is_in_place ? "start in place" : "start");
  rh_part *calls = block;
  if (method->graph_launches)
    calls =
        rh_tree_put_block(&b->tree, put_loop(b, block, "timed == 1 ? launches : 1", NULL), "graph");
  calls = put_loop(b, calls, "iterations", NULL);
  b->halves[is_in_place].call =
      put_call(b,
               method->aggregated
                   ? put_loop(b, rh_tree_put_block(&b->tree, calls, "group"), "aggregated", NULL)
                   : calls,
               is_in_place, is_in_place ? "in place" : "out of place");
  if (method->is_blocking)
    rh_tree_put_thunk(&b->tree, calls, "sync");
  b->halves[is_in_place].end = put_named(b, block, "sync", is_in_place ? "end in place" : "end");
}

static const char *whole_count(rh_benchmark collective) {
  return rh_benchmarks[collective].is_split ? "count * devices" : "count";
}

// Each rank contributes the part after its own, so the loss of any rank shows, also in a
// reduce-scatter.
static void put_contribution(builder *b, rh_part *thunks, const char *buffer) {
  if (!b->row->op || b->values.is_varied)
    return;
  const char *whole = whole_count(b->collective);
  rh_part *fill = rh_tree_put_thunk(&b->tree, thunks, "fill");
  rh_tree_put(&b->tree, fill, "out",
              "%s[(device + 1) %% devices * %s / devices:"
              "((device + 1) %% devices + 1) * %s / devices]",
              buffer, whole, whole);
  rh_tree_put(&b->tree, fill, "value", "%s", contribution_of(&b->values).text);
}

static void put_expectation(builder *b, rh_part *buffers, const char *slice, bool is_in_place) {
  rh_part *expectation = rh_tree_put_map(&b->tree, buffers, slice);
  b->halves[is_in_place].check = expectation;
  if (b->collective == RH_BENCH_REDUCE)
    rh_tree_put(&b->tree, expectation, "where", "device == root");
  rh_tree_put(&b->tree, expectation, "equals", "%s",
              output_of(b->collective, &b->values, is_in_place).text);
  // The input, 1 / ranks and their product are each rounded. A lost rank would leave 0.
  const int precision = rh_type_precision(b->row->type);
  const uint32_t ranks = b->setup->sweep.shape.ranks;
  if (precision && b->row->op && strcmp(b->row->op, "avg") == 0 && (ranks & (ranks - 1)))
    rh_tree_put(&b->tree, expectation, "tolerance", "3.5 / (1 << %d)", precision);
}

// Calls in place feed on their own output, so one more is made on known values.
static void put_checks(builder *b, rh_part *root, rh_part *thunks) {
  rh_tree *tree = &b->tree;
  rh_part *buffers = rh_tree_put_map(tree, rh_tree_put_map(tree, root, "expect"), "buffers");
  put_expectation(b, buffers, "received", false);
  if (!rh_benchmarks[b->collective].checks_in_place)
    return;
  const bool is_gather = b->collective == RH_BENCH_ALL_GATHER;
  const rh_short_string input =
      is_gather ? value_of(&b->values, "device", "i % count") : input_of(&b->values);
  // A rank's fill must not slow down another rank that is still being timed.
  if (b->setup->is_real)
    rh_tree_put_thunk(tree, thunks, "barrier");
  rh_part *fill = rh_tree_put_thunk(tree, thunks, "fill");
  rh_tree_put(tree, fill, "out", "%s", is_gather ? OWN_SHARE : "both");
  rh_tree_put(tree, fill, "value", "%s", input.text);
  put_contribution(b, thunks, "both");
  put_call(b,
           b->setup->sweep.method.graph_launches ? rh_tree_put_block(&b->tree, thunks, "graph")
                                                 : thunks,
           true, "check");
  put_expectation(b, buffers, b->collective == RH_BENCH_REDUCE_SCATTER ? OWN_SHARE : "both", true);
}

rh_bench_counts rh_bench_counts_of(const rh_bench_setup *setup) {
  const rh_measured_sweep *sweep = &setup->sweep;
  const uint32_t graphs = sweep->method.graph_launches;
  // The simulator's pace is that between two launches.
  const uint32_t fewest = sweep->clock == RH_CLOCK_SIMULATED ? 2 : 1;
  return (rh_bench_counts){RH_MAX_OF(graphs ? graphs : sweep->iterations, fewest),
                           RH_MAX_OF(sweep->method.aggregated, 1) *
                               (graphs ? sweep->iterations : 1)};
}

static void put_parameters(builder *b, rh_part *parameters) {
  rh_tree *tree = &b->tree;
  const rh_measured_sweep *sweep = &b->setup->sweep;
  const uint32_t launches = rh_bench_counts_of(b->setup).launches;
  rh_tree_put(tree, parameters, "count", "%" PRIu64, b->row->count);
  rh_tree_put(tree, parameters, "root", "%d", RH_MAX_OF(b->row->root, 0));
  // Even with -w 0, nccl-tests makes one call first, in which NCCL connects.
  rh_tree_put(tree, parameters, "warmups", "%u", RH_MAX_OF(b->setup->warmups, 1));
  rh_tree_put(tree, parameters, "iterations", "%u",
              sweep->method.graph_launches ? sweep->iterations : launches);
  if (sweep->method.aggregated)
    rh_tree_put(tree, parameters, "aggregated", "%u", sweep->method.aggregated);
  if (sweep->method.graph_launches)
    rh_tree_put(tree, parameters, "launches", "%u", launches);
}

static void put_buffer(builder *b, rh_part *buffers, const char *name, rh_type type,
                       const char *count, const char *init) {
  rh_part *buffer = rh_tree_put_map(&b->tree, buffers, name);
  rh_tree_put(&b->tree, buffer, "type", "%s", rh_type_name(type));
  rh_tree_put(&b->tree, buffer, "count", "%s", count);
  rh_tree_put(&b->tree, buffer, "init", "%s", init);
}

rh_status rh_bench_scenario_create(const rh_bench_setup *setup, const rh_measured_row *row,
                                   rh_scenario **scenario, rh_bench_handles *handles) {
  const rh_benchmark collective = setup->sweep.shape.collective;
  const char *whole = whole_count(collective);
  const bool checks = setup->checks && row->count;
  builder b = {
      .setup = setup, .row = row, .values = values_of(setup, row), .collective = collective};
  rh_part *root = rh_tree_begin(&b.tree);
  put_parameters(&b, rh_tree_put_map(&b.tree, root, "params"));
  rh_tree_put(&b.tree, root, "devices", "%u", setup->sweep.shape.ranks);
  rh_tree_put(&b.tree, root, "processes", "%u", setup->processes);
  rh_part *buffers = rh_tree_put_map(&b.tree, root, "buffers");
  put_buffer(&b, buffers, "sent", row->type, collective == RH_BENCH_ALL_GATHER ? "count" : whole,
             checks ? input_of(&b.values).text : "0");
  put_buffer(&b, buffers, "received", row->type,
             collective == RH_BENCH_REDUCE_SCATTER ? "count" : whole, "0");
  put_buffer(&b, buffers, "both", row->type, whole, "0");
  put_buffer(&b, buffers, "token", RH_F32, "1", "0");
  // nccl-tests needs only its two buffers, since it reuses one for the calls in place.
  rh_tree_put(&b.tree, root, "memory", "2 * %s * %zu", whole, (size_t)rh_type_size(row->type));
  rh_part *thunks = rh_tree_put_list(&b.tree, root, "thunks");
  if (checks)
    put_contribution(&b, thunks, "sent");
  put_half(&b, thunks, false);
  put_half(&b, thunks, true);
  if (checks)
    put_checks(&b, root, thunks);
  const rh_status status = rh_tree_to_scenario(&b.tree, "bench", true, scenario);
  for (size_t i = 0; i < RH_BENCH_HALVES; i++)
    handles->halves[i] =
        (rh_bench_half){b.halves[i].start->line, b.halves[i].call->line, b.halves[i].end->line,
                        b.halves[i].check ? b.halves[i].check->line : 0};
  rh_arena_free(&b.tree.arena);
  return status;
}
