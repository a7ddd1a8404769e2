#include "cli/print/imported_sweeps.h"

#include "base/units.h"
#include "importers/nccl_tests.h"

static void print_failed(void) {
  rh_print("  ");
  rh_print_styled(RH_BAD, "FAIL");
}

static void print_wrong_values(const rh_measured_sweep *sweep, rh_wrong_rows wrong) {
  print_failed();
  if (!wrong.count) {
    rh_print(" wrong values: its footer says FAILED, and no row says at which size\n");
    return;
  }
  rh_print(" wrong values in %zu of %zu row%s, %s %s", wrong.count, sweep->rows.count,
           rh_plural(sweep->rows.count), wrong.least_bytes < wrong.most_bytes ? "from" : "at",
           rh_format_size((double)wrong.least_bytes).text);
  if (wrong.least_bytes < wrong.most_bytes)
    rh_print(" to %s", rh_format_size((double)wrong.most_bytes).text);
  rh_print("\n");
}

static rh_status print_sweep(rh_arena *scratch, const char *path, const rh_measured_sweep *sweep) {
  const rh_wrong_rows wrong = rh_wrong_rows_of(sweep);
  const rh_sweep_shape *shape = &sweep->shape;
  rh_print("%s:%u: %s", path, sweep->line,
           shape->collective ? rh_benchmarks[shape->collective].name : "an unknown test");
  if (shape->gpus_per_node)
    rh_print(" on %u node%s of %u%s%s", sweep->nodes, rh_plural(sweep->nodes), shape->gpus_per_node,
             sweep->gpu ? " x " : "", sweep->gpu ? sweep->gpu : "");
  rh_print(", %zu row%s, as %s on the %s clock\n", sweep->rows.count, rh_plural(sweep->rows.count),
           sweep->backend, rh_clock_name(sweep->clock));
  if (wrong.count || sweep->has_wrong_values)
    print_wrong_values(sweep, wrong);
  if (!sweep->failure.line)
    return RH_OK;
  json_t *text = rh_sweep_failure_string(scratch, sweep);
  RH_TRY(rh_allocated(text));
  print_failed();
  rh_print(" %s %s (line %u)\n", rh_sweep_name(sweep).text, json_string_value(text),
           sweep->failure.line);
  json_decref(text);
  return RH_OK;
}

static json_t *unless_zero(uint64_t count) {
  return count ? json_integer((json_int_t)count) : json_null();
}

static json_t *failure_json(const rh_measured_sweep *sweep) {
  const rh_sweep_failure *failure = &sweep->failure;
  if (!failure->line)
    return json_null();
  return json_pack("{s:s, s:o, s:o?, s:o, s:I}", "outcome", rh_outcome_name(failure->outcome),
                   "error", rh_json_string(failure->error), "host", rh_json_string(failure->host),
                   "bytes", unless_zero(sweep->unfinished.bytes), "line",
                   (json_int_t)failure->line);
}

static json_t *sweep_json(const rh_measured_sweep *sweep) {
  const rh_sweep_shape *shape = &sweep->shape;
  const rh_wrong_rows wrong = rh_wrong_rows_of(sweep);
  return json_pack("{s:s?, s:o, s:o, s:o, s:o, s:o?, s:o?, s:s, s:I, s:I, s:b, s:I, s:o}",
                   "collective", shape->collective ? rh_benchmarks[shape->collective].name : NULL,
                   "devices", unless_zero(shape->ranks), "nodes", unless_zero(sweep->nodes),
                   "gpus_per_node", unless_zero(shape->gpus_per_node), "gpus_per_thread",
                   unless_zero(shape->gpus_per_thread), "gpu", rh_json_string(sweep->gpu),
                   "backend", rh_json_string(sweep->backend), "clock", rh_clock_name(sweep->clock),
                   "line", (json_int_t)sweep->line, "rows", (json_int_t)sweep->rows.count, "passed",
                   rh_sweep_has_passed(sweep) && !sweep->stops_early, "wrong_rows",
                   (json_int_t)wrong.count, "failure", failure_json(sweep));
}

rh_status rh_print_imported_sweeps(rh_arena *scratch, const rh_imported_benchmark *file) {
  const rh_nccl_tests *tests = rh_benchmark_detail_of(file)->tests;
  size_t empty = file->rows - file->added - file->present;
  for (size_t i = 0; i < tests->sweeps.count; i++) {
    RH_TRY(print_sweep(scratch, file->source, &tests->sweeps.items[i]));
    empty += tests->sweeps.items[i].failure.line > 0;
  }
  if (tests->sweeps.count)
    rh_print("  %zu run%s added, %zu already there%s\n", file->added, rh_plural(file->added),
             file->present, empty ? rh_format(", %zu of no bytes left out", empty).text : "");
  return RH_OK;
}

rh_status rh_print_imported_sweeps_json(const rh_imported_benchmark *file) {
  const rh_nccl_tests *tests = rh_benchmark_detail_of(file)->tests;
  json_t *line = json_pack("{s:o?, s:s, s:[], s:I, s:I, s:I, s:I, s:I}", "source",
                           rh_json_string(file->source), "kind", rh_benchmark_detail_of(file)->kind,
                           "sweeps", "rows", (json_int_t)file->rows, "failed",
                           (json_int_t)file->failed, "unfinished", (json_int_t)file->unfinished,
                           "added", (json_int_t)file->added, "present", (json_int_t)file->present);
  rh_status status = rh_allocated(line);
  for (size_t i = 0; !rh_failed(status) && i < tests->sweeps.count; i++)
    status = rh_json_append(json_object_get(line, "sweeps"), sweep_json(&tests->sweeps.items[i]));
  if (!rh_failed(status) && tests->sweeps.count)
    rh_print_json(line);
  json_decref(line);
  return status;
}
