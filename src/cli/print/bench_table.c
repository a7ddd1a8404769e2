#include "cli/print/bench_table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/units.h"
#include "cli/print/output.h"
#include "workloads/bench/run_key.h"

enum {
  TIME_WIDTH = 7,
  BANDWIDTH_WIDTH = 6
};

// The clock is named above the table, in its heading and below it, so that `import` finds it in an
// excerpt.
static rh_short_string clock_of(const rh_measured_sweep *sweep) {
  return rh_format("%s clock of rehearse's %s backend", rh_clock_name(sweep->clock),
                   sweep->backend);
}

static void print_origin(const rh_bench_table *table) {
  const rh_measured_sweep *sweep = &table->setup->sweep;
  rh_print("# Times are on the %s", clock_of(sweep).text);
  if (table->machine_name)
    rh_print(": predicted for the machine %s\n", table->machine_name);
  else
    rh_print("%s\n", sweep->clock == RH_CLOCK_GPU ? "" : ", and say nothing of a cluster");
}

static void print_header(const rh_bench_table *table) {
  const rh_bench_setup *setup = table->setup;
  const rh_measured_sweep *sweep = &setup->sweep;
  const rh_sweep_shape *shape = &sweep->shape;
  const char *time = sweep->method.is_cpu_time ? "cputime" : "time";
  const bool is_factor = setup->step_factor > 1;
  rh_print("# Collective test starting: %s\n", rh_measured_scenario(sweep).text);
  print_origin(table);
  if (table->member)
    rh_print("# With %s\n", table->member);
  rh_print("# nThread %u nGpus %u minBytes %" PRIu64 " maxBytes %" PRIu64 " step: %" PRIu64
           "(%s) warmup iters: %u iters: %u agg iters: %u validation: %d graph: %u\n",
           RH_MAX_OF(shape->ranks / setup->processes / shape->gpus_per_thread, 1),
           shape->gpus_per_thread, setup->least_bytes, setup->most_bytes,
           is_factor ? setup->step_factor : setup->step_bytes, is_factor ? "factor" : "bytes",
           setup->warmups, sweep->iterations, RH_MAX_OF(sweep->method.aggregated, 1), setup->checks,
           sweep->method.graph_launches);
  if (sweep->method.is_blocking)
    rh_print("# Blocking Enabled: wait for completion after each collective\n");
  if (sweep->algorithm)
    rh_print("# Forced algorithm: %s\n", sweep->algorithm);
  if (sweep->protocol)
    rh_print("# Forced protocol: %s\n", sweep->protocol);
  rh_print("#\n# Using devices: %u", shape->ranks);
  if (shape->gpus_per_node || !table->run->launcher)
    rh_print(", on each node: %u", shape->gpus_per_node ? shape->gpus_per_node : shape->ranks);
  rh_print("\n#\n#%74s%31s\n", "out-of-place", "in-place");
  rh_print("#       size         count      type   redop    root  %7s   algbw   busbw  #wrong"
           "  %7s   algbw   busbw  #wrong\n"
           "#        (B)    (elements)                               (us)  (GB/s)  (GB/s)        "
           "     (us)  (GB/s)  (GB/s)          %s\n",
           time, time, clock_of(sweep).text);
}

// Drops decimals until the number fits, and then takes an exponent.
static rh_short_string fitted(double number, int width) {
  for (int decimals = 2; decimals >= 0; decimals--) {
    const rh_short_string text = rh_format("%*.*f", width, decimals, number);
    if (strlen(text.text) == (size_t)width)
      return text;
  }
  return rh_format("%*.*e", width, width - 6, number);
}

static void print_timing(rh_timing timing) {
  rh_print("  %s  %s  %s  %6s", fitted(timing.time_us, TIME_WIDTH).text,
           fitted(timing.algbw, BANDWIDTH_WIDTH).text, fitted(timing.busbw, BANDWIDTH_WIDTH).text,
           isnan(timing.wrong) ? "N/A" : rh_format("%.0f", timing.wrong).text);
}

static json_t *json_of(rh_timing timing) {
  const bool has_range = timing.time_high_us > 0;
  return json_pack("{s:f, s:o?, s:o?, s:f, s:f, s:o?}", "time_us", timing.time_us, "time_low_us",
                   has_range ? json_real(timing.time_low_us) : NULL, "time_high_us",
                   has_range ? json_real(timing.time_high_us) : NULL, "algbw", timing.algbw,
                   "busbw", timing.busbw, "wrong",
                   isnan(timing.wrong) ? NULL : json_integer((json_int_t)timing.wrong));
}

static rh_status print_json(const rh_bench_table *table, const rh_measured_row *row,
                            const char *run, const rh_algorithm_use *use) {
  const rh_measured_sweep *sweep = &table->setup->sweep;
  json_t *line = json_pack(
      "{s:s, s:i, s:I, s:I, s:s, s:s?, s:o?, s:o, s:s, s:s, s:s?, s:s?, s:b, s:s?}", "collective",
      rh_benchmarks[sweep->shape.collective].name, "devices", (int)sweep->shape.ranks, "bytes",
      (json_int_t)row->bytes, "count", (json_int_t)row->count, "type",
      rh_benchmark_type_name(row->type), "op", row->op, "root",
      row->root >= 0 ? json_integer(row->root) : NULL, "in_place", json_of(row->in_place),
      "backend", sweep->backend, "clock", rh_clock_name(sweep->clock), "algorithm",
      use ? use->algorithm : NULL, "protocol", use ? use->protocol : NULL, "beyond_measured_scale",
      table->is_beyond_measured_scale, "run", *run ? run : NULL);
  const rh_sweep_method *method = &sweep->method;
  const bool is_whole =
      json_object_update_new(line, json_of(row->out_of_place)) == 0 &&
      (!table->member || json_object_set_new(line, "member", rh_json_string(table->member)) == 0) &&
      json_object_update_new(line, json_pack("{s:i, s:i, s:b}", "aggregated",
                                             (int)RH_MAX_OF(method->aggregated, 1),
                                             "graph_launches", (int)method->graph_launches,
                                             "cpu_time", method->is_cpu_time)) == 0;
  if (is_whole)
    rh_print_json(line);
  json_decref(line);
  return is_whole ? RH_OK : RH_OUT_OF_MEMORY;
}

static void note_method(rh_bench_table *table, uint64_t bytes, const rh_algorithm_use *use) {
  const rh_short_string method = rh_format("%s%s%s", use->algorithm, use->protocol ? "/" : "",
                                           use->protocol ? use->protocol : "");
  if (strcmp(method.text, table->method.text) != 0)
    rh_append(&table->methods, "%s%s from %s", table->methods.length ? ", " : "", method.text,
              rh_format_size((double)bytes).text);
  table->method = method;
}

static void note_range(rh_bench_table *table, const rh_measured_row *row) {
  const rh_timing *timing = &row->out_of_place;
  table->ranges[*table->ranges[0].text != 0] =
      rh_format("%.2f to %.2f times these at %s", timing->time_low_us / timing->time_us,
                timing->time_high_us / timing->time_us, rh_format_size((double)row->bytes).text);
}

rh_status rh_bench_table_add(rh_bench_table *table, const rh_measured_row *row, const char *run,
                             const rh_algorithm_use *use) {
  if (table->rows++ == 0 && !table->is_json)
    print_header(table);
  if (table->is_json)
    return print_json(table, row, run, use);
  table->busbw_sum += row->out_of_place.busbw + row->in_place.busbw;
  table->wrong += fmax(row->out_of_place.wrong, 0) + fmax(row->in_place.wrong, 0);
  table->is_checked |= !isnan(row->out_of_place.wrong);
  if (use && row->bytes)
    note_method(table, row->bytes, use);
  if (row->out_of_place.time_high_us > 0 && row->bytes)
    note_range(table, row);
  rh_print("%12" PRIu64 "  %12" PRIu64 "  %8s  %6s  %6d", row->bytes, row->count,
           rh_benchmark_type_name(row->type), row->op ? row->op : "none", row->root);
  print_timing(row->out_of_place);
  print_timing(row->in_place);
  rh_print_blanks(table->setup->sweep.clock == RH_CLOCK_GPU ? "" : RH_UNMEASURED_ROW_END);
  rh_print("\n");
  return table->methods.failed ? RH_OUT_OF_MEMORY : RH_OK;
}

void rh_bench_table_end(const rh_bench_table *table) {
  if (table->is_json)
    return;
  rh_print("# Out of bounds values : %.0f %s%s\n# Avg bus bandwidth    : %g\n#\n", table->wrong,
           table->wrong > 0 ? "FAILED" : "OK", table->is_checked ? "" : " (none were checked)",
           table->busbw_sum / 2 / (double)table->rows);
  if (table->methods.length)
    rh_print("# Algorithms: %s\n", table->methods.data);
  if (*table->ranges[0].text)
    rh_print("# Real times are likely %s%s%s\n", table->ranges[0].text,
             *table->ranges[1].text ? ", and " : "", table->ranges[1].text);
  print_origin(table);
  rh_print("# Collective test concluded: %s\n", rh_measured_scenario(&table->setup->sweep).text);
}
