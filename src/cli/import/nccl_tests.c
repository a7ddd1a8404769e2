#include "cli/import/nccl_tests.h"

#include "base/units.h"
#include "cli/print/output.h"
#include "store/statement.h"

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

static rh_status print_sweep(const rh_sweep_target *in, const rh_measured_sweep *sweep,
                             rh_wrong_rows wrong) {
  const rh_sweep_shape *shape = &sweep->shape;
  rh_print("%s:%u: %s", in->path, sweep->line,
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
  json_t *text = rh_sweep_failure_string(&in->cli->arena, sweep);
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

static bool has_passed(const rh_measured_sweep *sweep) {
  return !sweep->failure.line && !sweep->has_wrong_values && !rh_wrong_rows_of(sweep).count;
}

static rh_status describe_sweep(const rh_sweep_target *in, const rh_measured_sweep *sweep,
                                json_t *sweeps) {
  const rh_sweep_shape *shape = &sweep->shape;
  const rh_wrong_rows wrong = rh_wrong_rows_of(sweep);
  if (!in->cli->is_json)
    RH_TRY(print_sweep(in, sweep, wrong));
  json_t *entry = json_pack(
      "{s:s?, s:o, s:o, s:o, s:o, s:o?, s:o?, s:s, s:I, s:I, s:b, s:I, s:o}", "collective",
      shape->collective ? rh_benchmarks[shape->collective].name : NULL, "devices",
      unless_zero(shape->ranks), "nodes", unless_zero(sweep->nodes), "gpus_per_node",
      unless_zero(shape->gpus_per_node), "gpus_per_thread", unless_zero(shape->gpus_per_thread),
      "gpu", rh_json_string(sweep->gpu), "backend", rh_json_string(sweep->backend), "clock",
      rh_clock_name(sweep->clock), "line", (json_int_t)sweep->line, "rows",
      (json_int_t)sweep->rows.count, "passed", has_passed(sweep) && !sweep->stops_early,
      "wrong_rows", (json_int_t)wrong.count, "failure", failure_json(sweep));
  return rh_json_append(sweeps, entry);
}

static rh_status describe_sweeps(const rh_sweep_target *in, const rh_nccl_tests *tests,
                                 json_t *report) {
  json_t *sweeps = json_array();
  size_t rows = 0;
  size_t failures = 0;
  size_t failed = 0;
  RH_TRY(rh_json_set(report, "sweeps", sweeps));
  for (size_t i = 0; i < tests->sweeps.count; i++) {
    const rh_measured_sweep *sweep = &tests->sweeps.items[i];
    RH_TRY(describe_sweep(in, sweep, sweeps));
    rows += sweep->rows.count;
    failures += sweep->failure.line > 0;
    failed += !has_passed(sweep);
  }
  rh_invocation_note(in->cli, failed ? RH_EXIT_UNEXPECTED : RH_EXIT_AS_EXPECTED);
  const size_t empty = rows + failures - in->added - in->present;
  if (!in->cli->is_json)
    rh_print("  %zu run%s added, %zu already there%s\n", in->added, rh_plural(in->added),
             in->present, empty ? rh_format(", %zu of no bytes left out", empty).text : "");
  RH_TRY(rh_json_set(report, "rows", json_integer((json_int_t)rows)));
  RH_TRY(rh_json_set(report, "failed", json_integer((json_int_t)failed)));
  RH_TRY(rh_json_set(report, "unfinished", json_integer((json_int_t)tests->gaps.count)));
  RH_TRY(rh_json_set(report, "added", json_integer((json_int_t)in->added)));
  return rh_json_set(report, "present", json_integer((json_int_t)in->present));
}

rh_status rh_import_sweeps(rh_invocation *cli, const rh_sweep_file *file) {
  const rh_nccl_tests *tests = &file->tests;
  rh_sweep_target in = {cli, file->path};
  rh_invocation_note(cli, tests->gaps.count ? RH_EXIT_INCONCLUSIVE : RH_EXIT_AS_EXPECTED);
  if (tests->sweeps.count == 0)
    return RH_OK;
  RH_TRY(rh_invocation_open_store(cli, RH_STORE_WRITE));
  rh_status status = rh_store_begin(&cli->store);
  for (size_t i = 0; !rh_failed(status) && i < tests->sweeps.count; i++)
    status = rh_sweep_record(&in, &tests->sweeps.items[i]);
  RH_TRY(rh_store_end(&cli->store, status));
  json_t *report =
      json_pack("{s:o?, s:s}", "source", rh_json_string(file->path), "kind", RH_KIND_OF_SWEEPS);
  status = report ? describe_sweeps(&in, tests, report) : RH_OUT_OF_MEMORY;
  if (!rh_failed(status) && cli->is_json)
    rh_print_json(report);
  json_decref(report);
  return status;
}
