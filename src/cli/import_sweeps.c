#include "cli/import_sweeps.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/map.h"
#include "cli/measured_run.h"
#include "cli/output.h"
#include "results/statement.h"

// One file on its way in.
typedef struct input {
  rh_invocation *call;
  const rh_source *source;
  json_t *report; // its line of JSON
  size_t added;
  size_t present;
} input;

// A row is known by what it and those before it say, so neither the file's name nor its line ends
// matter, and a file that has grown adds only its new rows.
static rh_status extend_fingerprint(rh_key *key, const rh_measured_sweep *sweep,
                                    const rh_measurement_record *m) {
  char *parameters = json_dumps(m->parameters, JSON_SORT_KEYS);
  RH_TRY(rh_allocated(parameters));
  const rh_phrase times = rh_phrase_of("%s %.9g %.9g", rh_measured_scenario(sweep).text, m->time_us,
                                       isnan(m->in_place_us) ? 0 : m->in_place_us);
  const char *const parts[] = {parameters, times.text, sweep->backend,
                               sweep->gpu ? sweep->gpu : ""};
  for (size_t i = 0; i < RH_LENGTH(parts); i++)
    *key = rh_key_of_bytes(parts[i], strlen(parts[i]), key->low);
  free(parameters);
  return RH_OK;
}

static rh_status record_row(input *in, const rh_measured_sweep *sweep, json_t *facts,
                            rh_measurement_record m, rh_key *key) {
  RH_TRY(extend_fingerprint(key, sweep, &m));
  const rh_phrase fingerprint = rh_phrase_of("%016" PRIx64 "%016" PRIx64, key->high, key->low);
  const rh_phrase scenario = rh_measured_scenario(sweep);
  m.fingerprint = fingerprint.text;
  const rh_result result = {.outcome = RH_OUTCOME_COMPLETED,
                            .passed = isnan(m.wrong) ? !sweep->has_failed : m.wrong == 0,
                            .clock = sweep->clock,
                            .device_count = sweep->shape.ranks,
                            .first_start = RH_NEVER};
  const rh_run_record record = {.scenario = scenario.text,
                                .path = in->source->path,
                                .tag = rh_option_value(in->call, "tag"),
                                .backend = sweep->backend,
                                .facts = facts,
                                .result = &result,
                                .measurement = &m};
  bool is_new;
  RH_TRY(rh_measurement_import(&in->call->store, &record, &is_new));
  ++*(is_new ? &in->added : &in->present);
  return RH_OK;
}

static rh_status record_sweep(input *in, const rh_measured_sweep *sweep) {
  json_t *facts = json_pack("{s:{s:o*, s:o*}, s:{s:o*, s:i}}", "versions", "nccl",
                            rh_json_string(sweep->nccl_version), "nccl_tests",
                            rh_json_string(sweep->tests_version), "hardware", "gpu",
                            rh_json_string(sweep->gpu), "nodes", (int)sweep->nodes);
  rh_status status = rh_allocated(facts);
  rh_key key = {0};
  for (size_t i = 0; !rh_failed(status) && i < sweep->rows.count; i++) {
    rh_measurement_record m;
    status = rh_measurement_of(sweep, &sweep->rows.items[i], &m);
    if (!rh_failed(status) && m.bytes)
      status = record_row(in, sweep, facts, m, &key);
    json_decref(m.parameters);
  }
  json_decref(facts);
  return status;
}

static rh_status describe_sweep(const input *in, const rh_measured_sweep *sweep, json_t *sweeps) {
  const rh_sweep_shape *shape = &sweep->shape;
  const char *collective = rh_benchmarks[shape->collective].name;
  if (!in->call->is_json)
    rh_print("%s:%u: %s on %u node%s of %u%s%s, %zu row%s, as %s on the %s clock\n",
             in->source->path, sweep->line, collective, sweep->nodes, rh_plural(sweep->nodes),
             shape->gpus_per_node, sweep->gpu ? " x " : "", sweep->gpu ? sweep->gpu : "",
             sweep->rows.count, rh_plural(sweep->rows.count), sweep->backend,
             rh_clock_name(sweep->clock));
  json_t *entry = json_pack(
      "{s:s, s:i, s:i, s:i, s:i, s:o?, s:o?, s:s, s:I, s:I}", "collective", collective, "devices",
      (int)shape->ranks, "nodes", (int)sweep->nodes, "gpus_per_node", (int)shape->gpus_per_node,
      "gpus_per_thread", (int)shape->gpus_per_thread, "gpu", rh_json_string(sweep->gpu), "backend",
      rh_json_string(sweep->backend), "clock", rh_clock_name(sweep->clock), "line",
      (json_int_t)sweep->line, "rows", (json_int_t)sweep->rows.count);
  return rh_json_append(sweeps, entry);
}

static rh_status describe_sweeps(input *in, const rh_nccl_tests *tests) {
  json_t *sweeps = json_array();
  size_t rows = 0;
  RH_TRY(rh_json_set(in->report, "sweeps", sweeps));
  for (size_t i = 0; i < tests->sweeps.count; i++) {
    RH_TRY(describe_sweep(in, &tests->sweeps.items[i], sweeps));
    rows += tests->sweeps.items[i].rows.count;
  }
  const size_t empty = rows - in->added - in->present;
  if (!in->call->is_json)
    rh_print("  %zu run%s added, %zu already there%s\n", in->added, rh_plural(in->added),
             in->present, empty ? rh_phrase_of(", %zu of no bytes left out", empty).text : "");
  RH_TRY(rh_json_set(in->report, "rows", json_integer((json_int_t)rows)));
  RH_TRY(rh_json_set(in->report, "added", json_integer((json_int_t)in->added)));
  return rh_json_set(in->report, "present", json_integer((json_int_t)in->present));
}

rh_status rh_import_sweeps(rh_invocation *call, rh_arena *scratch, const rh_source *source,
                           rh_sweep_shape given) {
  input in = {call, source};
  rh_nccl_tests tests;
  RH_TRY(rh_sweeps_load(call, scratch, source, given, &tests));
  if (tests.sweeps.count == 0)
    return RH_OK;
  RH_TRY(rh_invocation_open_store(call, RH_STORE_WRITE));
  rh_status status = rh_store_begin(&call->store);
  for (size_t i = 0; !rh_failed(status) && i < tests.sweeps.count; i++)
    status = record_sweep(&in, &tests.sweeps.items[i]);
  RH_TRY(rh_store_end(&call->store, status));
  in.report =
      json_pack("{s:o?, s:s}", "source", rh_json_string(source->path), "kind", RH_KIND_OF_SWEEPS);
  status = in.report ? describe_sweeps(&in, &tests) : RH_OUT_OF_MEMORY;
  if (!rh_failed(status) && call->is_json)
    rh_print_json(in.report);
  json_decref(in.report);
  return status;
}
