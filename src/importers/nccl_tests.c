#include "importers/nccl_tests.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/map.h"
#include "store/json.h"
#include "store/store.h"
#include "workloads/bench/run_key.h"

// Where a file's sweeps are recorded, and how many of their runs were new.
typedef struct sweep_target {
  rh_import_state *state;
  const char *path;
  size_t added;
  size_t present;
} sweep_target;

// The state of recording one sweep.
typedef struct sweep_writer {
  sweep_target *target;
  const rh_measured_sweep *sweep;
  json_t *environment;
  rh_key key; // of the rows so far
} sweep_writer;

static bool has_wrong_values(const rh_measured_row *row) {
  return row->out_of_place.wrong > 0 || row->in_place.wrong > 0;
}

rh_wrong_rows rh_wrong_rows_of(const rh_measured_sweep *sweep) {
  rh_wrong_rows wrong = {0, UINT64_MAX, 0};
  for (size_t i = 0; i < sweep->rows.count; i++) {
    const rh_measured_row *row = &sweep->rows.items[i];
    if (has_wrong_values(row))
      wrong = (rh_wrong_rows){wrong.count + 1, RH_MIN_OF(wrong.least_bytes, row->bytes),
                              RH_MAX_OF(wrong.most_bytes, row->bytes)};
  }
  return wrong;
}

rh_short_string rh_sweep_name(const rh_measured_sweep *sweep) {
  return sweep->shape.collective ? rh_measured_scenario(sweep) : rh_format(RH_KIND_OF_SWEEPS);
}

// A row's fingerprint covers it and the rows before it, so neither the file's name nor its line
// ends matter, and a file that has grown adds only its new rows.
static rh_status extend_fingerprint(sweep_writer *w, const rh_measurement_record *m) {
  const rh_measured_sweep *sweep = w->sweep;
  char *parameters = json_dumps(m->parameters, JSON_SORT_KEYS);
  RH_TRY(rh_allocated(parameters));
  const rh_short_string times = rh_format("%s %.9g %.9g", rh_sweep_name(sweep).text, m->time_us,
                                          isnan(m->in_place_us) ? 0 : m->in_place_us);
  const char *const parts[] = {parameters, times.text, sweep->backend,
                               sweep->gpu ? sweep->gpu : ""};
  for (size_t i = 0; i < RH_LENGTH(parts); i++)
    w->key = rh_key_of_bytes(parts[i], strlen(parts[i]), w->key.low);
  free(parameters);
  return RH_OK;
}

// `failed` is NULL for a run that passed.
static rh_status record_run(sweep_writer *w, rh_measurement_record m, rh_outcome outcome,
                            rh_check *failed) {
  const rh_measured_sweep *sweep = w->sweep;
  RH_TRY(extend_fingerprint(w, &m));
  // A run that failed is never taken for one with the same times that passed.
  const rh_key key =
      failed ? rh_key_of_bytes(failed->detail, strlen(failed->detail), w->key.low) : w->key;
  const rh_short_string fingerprint = rh_format("%016" PRIx64 "%016" PRIx64, key.high, key.low);
  const rh_short_string scenario = rh_sweep_name(sweep);
  m.fingerprint = fingerprint.text;
  const rh_result result = {.outcome = outcome,
                            .message =
                                failed && outcome != RH_OUTCOME_COMPLETED ? failed->detail : NULL,
                            .passed = !failed,
                            .clock = sweep->clock,
                            .device_count = sweep->shape.ranks,
                            .first_start = RH_NEVER,
                            .checks = {failed, failed != NULL}};
  const rh_run_record record = {.scenario = scenario.text,
                                .path = w->target->path,
                                .tag = w->target->state->options->tag,
                                .backend = sweep->backend,
                                .environment = w->environment,
                                .result = &result,
                                .measurement = &m};
  bool is_new;
  RH_TRY(rh_measurement_import(w->target->state->store, &record, &is_new));
  ++*(is_new ? &w->target->added : &w->target->present);
  return RH_OK;
}

// If only the footer tells of wrong values, no row is known to be right.
static rh_status record_row(sweep_writer *w, const rh_measured_row *row, bool are_all_suspect) {
  rh_measurement_record m;
  RH_TRY(rh_measurement_of(w->sweep, row, &m));
  m.wrong = are_all_suspect ? NAN : m.wrong;
  const rh_short_string detail =
      m.wrong > 0 ? rh_format("nccl-tests counted %.0f wrong elements", m.wrong)
                  : rh_format("nccl-tests found wrong values, and does not say at which size");
  const bool has_failed = isnan(m.wrong) ? w->sweep->has_wrong_values : m.wrong > 0;
  const rh_status status =
      record_run(w, m, RH_OUTCOME_COMPLETED,
                 has_failed ? &(rh_check){"values", RH_FAILED, detail.text} : NULL);
  json_decref(m.parameters);
  return status;
}

json_t *rh_sweep_failure_string(rh_arena *arena, const rh_measured_sweep *sweep) {
  rh_string_builder text = {.arena = arena};
  rh_sweep_add_failure_text(&text, sweep);
  return text.failed ? NULL : rh_json_string(text.data);
}

// The failure is recorded as the row that never came, so that it pairs with that row of a sweep
// that went well.
static rh_status record_failure(sweep_writer *w) {
  const rh_measured_sweep *sweep = w->sweep;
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
  json_t *text = rh_sweep_failure_string(&w->target->state->arena, sweep);
  const rh_status status =
      text ? record_run(w, m, sweep->failure.outcome,
                        &(rh_check){"outcome", RH_FAILED, json_string_value(text)})
           : RH_OUT_OF_MEMORY;
  json_decref(text);
  json_decref(m.parameters);
  return status;
}

static rh_status record_sweep(sweep_target *target, const rh_measured_sweep *sweep) {
  const bool are_all_suspect = sweep->has_wrong_values && !rh_wrong_rows_of(sweep).count;
  sweep_writer w = {target, sweep,
                    json_pack("{s:{s:o*, s:o*}, s:{s:o*, s:i}}", "versions", "nccl",
                              rh_json_string(sweep->nccl_version), "nccl_tests",
                              rh_json_string(sweep->tests_version), "hardware", "gpu",
                              rh_json_string(sweep->gpu), "nodes", (int)sweep->nodes)};
  rh_status status = rh_allocated(w.environment);
  for (size_t i = 0; !rh_failed(status) && i < sweep->rows.count; i++)
    if (sweep->rows.items[i].bytes)
      status = record_row(&w, &sweep->rows.items[i], are_all_suspect);
  if (!rh_failed(status) && sweep->failure.line)
    status = record_failure(&w);
  json_decref(w.environment);
  return status;
}

bool rh_sweep_has_passed(const rh_measured_sweep *sweep) {
  return !sweep->failure.line && !sweep->has_wrong_values && !rh_wrong_rows_of(sweep).count;
}

static rh_status read_file(rh_import_state *state, const rh_source *source) {
  return rh_sweep_input_add(&state->arena, &state->sweeps, source);
}

static rh_status record_sweeps(sweep_target *target, const rh_nccl_tests *tests) {
  RH_TRY(rh_import_open_store(target->state, target->path));
  rh_status status = rh_store_begin(target->state->store);
  for (size_t i = 0; !rh_failed(status) && i < tests->sweeps.count; i++)
    status = record_sweep(target, &tests->sweeps.items[i]);
  return rh_store_end(target->state->store, status);
}

static rh_status import_file(rh_import_state *state, const rh_sweep_file *file) {
  const rh_nccl_tests *tests = &file->tests;
  sweep_target target = {state, file->path};
  rh_benchmark_detail *detail;
  RH_TRY(RH_NEW(&state->arena, detail, 1));
  if (tests->sweeps.count)
    RH_TRY(record_sweeps(&target, tests));
  *detail = (rh_benchmark_detail){{file->path, .added = target.added, .present = target.present,
                                   .unfinished = tests->gaps.count},
                                  tests,
                                  file->kind};
  for (size_t i = 0; i < tests->sweeps.count; i++) {
    detail->benchmark.rows += tests->sweeps.items[i].rows.count;
    detail->benchmark.failed += !rh_sweep_has_passed(&tests->sweeps.items[i]);
  }
  return RH_PUSH(&state->arena, state->benchmarks, &detail->benchmark);
}

rh_status rh_import_sweeps(const rh_import_batch *batch) {
  rh_import_state *state = batch->state;
  for (size_t i = 0; i < state->sweeps.files.count; i++)
    if (strcmp(state->sweeps.files.items[i].kind, batch->importer->kind) == 0)
      rh_reporter_fail(&state->reporter, import_file(state, &state->sweeps.files.items[i]));
  return RH_OK;
}

const rh_importer rh_nccl_tests_importer = {
    .kind = RH_KIND_OF_SWEEPS,
    .description = "output of nccl-tests",
    .records_runs = true,
    .recognise = rh_nccl_tests_recognise,
    .read = read_file,
    .import = rh_import_sweeps,
};
