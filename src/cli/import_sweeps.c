#include "cli/import_sweeps.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/map.h"
#include "base/units.h"
#include "cli/measured_run.h"
#include "cli/output.h"
#include "results/statement.h"

// One file on its way in.
typedef struct input {
  rh_invocation *call;
  const rh_sweep_file *file;
  json_t *report; // its line of JSON
  size_t added;
  size_t present;
} input;

// One sweep on its way in.
typedef struct filing {
  input *in;
  const rh_measured_sweep *sweep;
  json_t *facts;
  rh_key key; // of the rows so far
} filing;

static bool has_wrong_values(const rh_measured_row *row) {
  return row->out_of_place.wrong > 0 || row->in_place.wrong > 0;
}

typedef struct wrong_rows {
  size_t count;
  uint64_t least_bytes;
  uint64_t most_bytes;
} wrong_rows;

static wrong_rows wrong_rows_of(const rh_measured_sweep *sweep) {
  wrong_rows wrong = {0, UINT64_MAX, 0};
  for (size_t i = 0; i < sweep->rows.count; i++) {
    const rh_measured_row *row = &sweep->rows.items[i];
    if (has_wrong_values(row))
      wrong = (wrong_rows){wrong.count + 1, RH_LESSER(wrong.least_bytes, row->bytes),
                           RH_GREATER(wrong.most_bytes, row->bytes)};
  }
  return wrong;
}

static rh_phrase name_of(const rh_measured_sweep *sweep) {
  return sweep->shape.collective ? rh_measured_scenario(sweep) : rh_phrase_of(RH_KIND_OF_SWEEPS);
}

// A row is known by what it and those before it say, so neither the file's name nor its line ends
// matter, and a file that has grown adds only its new rows.
static rh_status extend_fingerprint(filing *f, const rh_measurement_record *m) {
  const rh_measured_sweep *sweep = f->sweep;
  char *parameters = json_dumps(m->parameters, JSON_SORT_KEYS);
  RH_TRY(rh_allocated(parameters));
  const rh_phrase times = rh_phrase_of("%s %.9g %.9g", name_of(sweep).text, m->time_us,
                                       isnan(m->in_place_us) ? 0 : m->in_place_us);
  const char *const parts[] = {parameters, times.text, sweep->backend,
                               sweep->gpu ? sweep->gpu : ""};
  for (size_t i = 0; i < RH_LENGTH(parts); i++)
    f->key = rh_key_of_bytes(parts[i], strlen(parts[i]), f->key.low);
  free(parameters);
  return RH_OK;
}

// `failed` is NULL for a run that passed.
static rh_status record_run(filing *f, rh_measurement_record m, rh_outcome outcome,
                            rh_check *failed) {
  const rh_measured_sweep *sweep = f->sweep;
  RH_TRY(extend_fingerprint(f, &m));
  // A run that failed is never taken for one with the same times that passed.
  const rh_key key =
      failed ? rh_key_of_bytes(failed->detail, strlen(failed->detail), f->key.low) : f->key;
  const rh_phrase fingerprint = rh_phrase_of("%016" PRIx64 "%016" PRIx64, key.high, key.low);
  const rh_phrase scenario = name_of(sweep);
  m.fingerprint = fingerprint.text;
  const rh_result result = {.outcome = outcome,
                            .message = outcome == RH_OUTCOME_COMPLETED ? NULL : failed->detail,
                            .passed = !failed,
                            .clock = sweep->clock,
                            .device_count = sweep->shape.ranks,
                            .first_start = RH_NEVER,
                            .checks = {failed, failed != NULL}};
  const rh_run_record record = {.scenario = scenario.text,
                                .path = f->in->file->path,
                                .tag = rh_option_value(f->in->call, "tag"),
                                .backend = sweep->backend,
                                .facts = f->facts,
                                .result = &result,
                                .measurement = &m};
  bool is_new;
  RH_TRY(rh_measurement_import(&f->in->call->store, &record, &is_new));
  ++*(is_new ? &f->in->added : &f->in->present);
  return RH_OK;
}

// If only the footer tells of wrong values, no row is known to be right.
static rh_status record_row(filing *f, const rh_measured_row *row, bool are_all_suspect) {
  rh_measurement_record m;
  RH_TRY(rh_measurement_of(f->sweep, row, &m));
  m.wrong = are_all_suspect ? NAN : m.wrong;
  const rh_phrase detail =
      m.wrong > 0 ? rh_phrase_of("nccl-tests counted %.0f wrong elements", m.wrong)
                  : rh_phrase_of("nccl-tests found wrong values, and does not say at which size");
  const bool has_failed = isnan(m.wrong) ? f->sweep->has_wrong_values : m.wrong > 0;
  const rh_status status =
      record_run(f, m, RH_OUTCOME_COMPLETED,
                 has_failed ? &(rh_check){"values", RH_FAILED, detail.text} : NULL);
  json_decref(m.parameters);
  return status;
}

// NULL if memory ran out.
static json_t *failure_text(rh_arena *arena, const rh_measured_sweep *sweep) {
  rh_text text = {.arena = arena};
  rh_sweep_add_failure_text(&text, sweep);
  return text.failed ? NULL : rh_json_string(text.data);
}

// It is filed as the row that never came, so that it pairs with that row of a sweep that went well.
static rh_status record_failure(filing *f) {
  const rh_measured_sweep *sweep = f->sweep;
  rh_measured_row row = sweep->unfinished;
  rh_measurement_record m;
  row.type = row.bytes ? row.type : RH_F32;
  RH_TRY(rh_measurement_of(sweep, &row, &m));
  if (!row.bytes) {
    json_object_del(m.parameters, "bytes");
    json_object_del(m.parameters, "type");
  }
  if (!sweep->shape.ranks)
    json_object_del(m.parameters, "devices");
  json_t *text = failure_text(&f->in->call->arena, sweep);
  const rh_status status =
      text ? record_run(f, m, sweep->failure.outcome,
                        &(rh_check){"outcome", RH_FAILED, json_string_value(text)})
           : RH_OUT_OF_MEMORY;
  json_decref(text);
  json_decref(m.parameters);
  return status;
}

static rh_status record_sweep(input *in, const rh_measured_sweep *sweep) {
  const bool are_all_suspect = sweep->has_wrong_values && !wrong_rows_of(sweep).count;
  filing f = {in, sweep,
              json_pack("{s:{s:o*, s:o*}, s:{s:o*, s:i}}", "versions", "nccl",
                        rh_json_string(sweep->nccl_version), "nccl_tests",
                        rh_json_string(sweep->tests_version), "hardware", "gpu",
                        rh_json_string(sweep->gpu), "nodes", (int)sweep->nodes)};
  rh_status status = rh_allocated(f.facts);
  for (size_t i = 0; !rh_failed(status) && i < sweep->rows.count; i++)
    if (sweep->rows.items[i].bytes)
      status = record_row(&f, &sweep->rows.items[i], are_all_suspect);
  if (!rh_failed(status) && sweep->failure.line)
    status = record_failure(&f);
  json_decref(f.facts);
  return status;
}

static void print_failed(void) {
  rh_print("  ");
  rh_print_styled(RH_BAD, "FAIL");
}

static void print_wrong_values(const rh_measured_sweep *sweep, wrong_rows wrong) {
  print_failed();
  if (!wrong.count) {
    rh_print(" wrong values: its footer says FAILED, and no row says at which size\n");
    return;
  }
  rh_print(" wrong values in %zu of %zu row%s, %s %s", wrong.count, sweep->rows.count,
           rh_plural(sweep->rows.count), wrong.least_bytes < wrong.most_bytes ? "from" : "at",
           rh_size_phrase((double)wrong.least_bytes).text);
  if (wrong.least_bytes < wrong.most_bytes)
    rh_print(" to %s", rh_size_phrase((double)wrong.most_bytes).text);
  rh_print("\n");
}

static rh_status print_sweep(const input *in, const rh_measured_sweep *sweep, wrong_rows wrong) {
  const rh_sweep_shape *shape = &sweep->shape;
  rh_print("%s:%u: %s", in->file->path, sweep->line,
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
  json_t *text = failure_text(&in->call->arena, sweep);
  RH_TRY(rh_allocated(text));
  print_failed();
  rh_print(" %s %s (line %u)\n", name_of(sweep).text, json_string_value(text), sweep->failure.line);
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
  return !sweep->failure.line && !sweep->has_wrong_values && !wrong_rows_of(sweep).count;
}

static rh_status describe_sweep(const input *in, const rh_measured_sweep *sweep, json_t *sweeps) {
  const rh_sweep_shape *shape = &sweep->shape;
  const wrong_rows wrong = wrong_rows_of(sweep);
  if (!in->call->is_json)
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

static rh_status describe_sweeps(input *in) {
  const rh_nccl_tests *tests = &in->file->tests;
  json_t *sweeps = json_array();
  size_t rows = 0;
  size_t failures = 0;
  size_t failed = 0;
  RH_TRY(rh_json_set(in->report, "sweeps", sweeps));
  for (size_t i = 0; i < tests->sweeps.count; i++) {
    const rh_measured_sweep *sweep = &tests->sweeps.items[i];
    RH_TRY(describe_sweep(in, sweep, sweeps));
    rows += sweep->rows.count;
    failures += sweep->failure.line > 0;
    failed += !has_passed(sweep);
  }
  rh_invocation_note(in->call, failed ? RH_EXIT_UNEXPECTED : RH_EXIT_AS_EXPECTED);
  const size_t empty = rows + failures - in->added - in->present;
  if (!in->call->is_json)
    rh_print("  %zu run%s added, %zu already there%s\n", in->added, rh_plural(in->added),
             in->present, empty ? rh_phrase_of(", %zu of no bytes left out", empty).text : "");
  RH_TRY(rh_json_set(in->report, "rows", json_integer((json_int_t)rows)));
  RH_TRY(rh_json_set(in->report, "failed", json_integer((json_int_t)failed)));
  RH_TRY(rh_json_set(in->report, "unfinished", json_integer((json_int_t)tests->gaps.count)));
  RH_TRY(rh_json_set(in->report, "added", json_integer((json_int_t)in->added)));
  return rh_json_set(in->report, "present", json_integer((json_int_t)in->present));
}

rh_status rh_import_sweeps(rh_invocation *call, const rh_sweep_file *file) {
  const rh_nccl_tests *tests = &file->tests;
  input in = {call, file};
  rh_invocation_note(call, tests->gaps.count ? RH_EXIT_INCONCLUSIVE : RH_EXIT_AS_EXPECTED);
  if (tests->sweeps.count == 0)
    return RH_OK;
  RH_TRY(rh_invocation_open_store(call, RH_STORE_WRITE));
  rh_status status = rh_store_begin(&call->store);
  for (size_t i = 0; !rh_failed(status) && i < tests->sweeps.count; i++)
    status = record_sweep(&in, &tests->sweeps.items[i]);
  RH_TRY(rh_store_end(&call->store, status));
  in.report =
      json_pack("{s:o?, s:s}", "source", rh_json_string(file->path), "kind", RH_KIND_OF_SWEEPS);
  status = in.report ? describe_sweeps(&in) : RH_OUT_OF_MEMORY;
  if (!rh_failed(status) && call->is_json)
    rh_print_json(in.report);
  json_decref(in.report);
  return status;
}
