#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/map.h"
#include "cli/import_hlo.h"
#include "cli/import_job.h"
#include "cli/import_trace.h"
#include "cli/inputs.h"
#include "cli/measured_run.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/sweep_input.h"
#include "results/statement.h"

// One file on its way in.
typedef struct input {
  rh_invocation *call;
  rh_sweep_shape given;
  rh_arena arena;
  rh_source source;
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
                                .path = in->source.path,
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
             in->source.path, sweep->line, collective, sweep->nodes, rh_plural(sweep->nodes),
             shape->gpus_per_node, sweep->gpu ? " x " : "", sweep->gpu ? sweep->gpu : "",
             sweep->rows.count, rh_plural(sweep->rows.count), sweep->backend,
             rh_clock_name(sweep->clock));
  json_t *entry = json_pack(
      "{s:s, s:i, s:i, s:i, s:i, s:o?, s:o?, s:s, s:I, s:I}", "collective", collective, "devices",
      (int)shape->ranks, "nodes", (int)sweep->nodes, "gpus_per_node", (int)shape->gpus_per_node,
      "gpus_per_thread", (int)shape->gpus_per_thread, "gpu", rh_json_string(sweep->gpu), "backend",
      rh_json_string(sweep->backend), "clock", rh_clock_name(sweep->clock), "line",
      (json_int_t)sweep->line, "rows", (json_int_t)sweep->rows.count);
  return json_array_append_new(sweeps, entry) == 0 ? RH_OK : RH_OUT_OF_MEMORY;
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

static rh_status import_nccl_tests(input *in) {
  rh_nccl_tests tests;
  RH_TRY(rh_sweeps_load(in->call, &in->arena, &in->source, in->given, &tests));
  if (tests.sweeps.count == 0)
    return RH_OK;
  RH_TRY(rh_invocation_open_store(in->call, RH_STORE_WRITE));
  rh_status status = rh_store_begin(&in->call->store);
  for (size_t i = 0; !rh_failed(status) && i < tests.sweeps.count; i++)
    status = record_sweep(in, &tests.sweeps.items[i]);
  RH_TRY(rh_store_end(&in->call->store, status));
  RH_TRY(describe_sweeps(in, &tests));
  if (in->call->is_json)
    rh_print_json(in->report);
  return RH_OK;
}

// A file is of the first kind that recognises what it holds. A kind imports each file as it comes,
// or is given all of its files at the end, since a job can be spread over many.
static const struct kind {
  const char *name;
  bool (*recognise)(const rh_source *source);
  rh_status (*import)(input *in);
  rh_status (*import_jobs)(const rh_claims *claims);
} kinds[] = {
    {RH_KIND_OF_DUMPS, rh_dump_recognise, .import_jobs = rh_import_traces},
    {"hlo", rh_import_hlo_recognise, .import_jobs = rh_import_hlo},
    {"nccl-tests", rh_nccl_tests_recognise, import_nccl_tests},
    {RH_KIND_OF_LOGS, rh_is_nccl_log, .import_jobs = rh_import_traces},
};

#define KNOWN_KINDS "output of nccl-tests, HLO text, NCCL log or Flight Recorder dump"

typedef struct importer {
  rh_invocation *call;
  rh_sweep_shape given;
  rh_claims claims[RH_LENGTH(kinds)];
} importer;

static rh_status add_claim(rh_claims *claims, const rh_source *source, const char *operand) {
  rh_arena *arena = &claims->call->arena;
  rh_claim claim = {source->path, operand};
  RH_TRY(rh_output_check_apart(claims->call, source->path));
  if (strcmp(source->path, "-") == 0 || !rh_is_plain_file(source->path)) {
    claim.kept = *source;
    RH_TRY(rh_allocated(claim.kept.text = rh_arena_copy_text(arena, source->text, source->size)));
  }
  return RH_PUSH(arena, claims->files, claim);
}

static rh_status import_input(importer *all, input *in, const char *path, const char *operand,
                              bool *is_known) {
  if (strcmp(path, "-") != 0)
    rh_progress_show("reading %s", path);
  RH_TRY(rh_source_read(&in->arena, path, &in->source));
  // Output of nccl-tests can be a log of calls too, and is taken as one if a scenario is wanted.
  const bool wants_job = rh_option_value(in->call, "output") && rh_log_recognise(&in->source, true);
  for (size_t i = 0; i < RH_LENGTH(kinds); i++) {
    if ((wants_job && !kinds[i].import_jobs) || !kinds[i].recognise(&in->source))
      continue;
    *is_known = true;
    if (kinds[i].import_jobs)
      return add_claim(&all->claims[i], &in->source, operand);
    RH_TRY(rh_output_check_apart(in->call, path));
    in->report = json_pack("{s:o?, s:s}", "source", rh_json_string(path), "kind", kinds[i].name);
    RH_TRY(rh_allocated(in->report));
    return kinds[i].import(in);
  }
  return RH_FAIL(RH_INVALID_ARGUMENT, "%s: %s", path,
                 in->source.size ? "this is no " KNOWN_KINDS : "the file is empty");
}

// A folder may hold other things too.
static bool import_file(importer *all, const char *path, const char *operand) {
  input in = {all->call, all->given};
  bool is_known = false;
  const rh_status status = import_input(all, &in, path, operand, &is_known);
  if (is_known || path == operand || status.code != RH_INVALID_ARGUMENT) {
    rh_invocation_report(all->call, status);
  } else {
    rh_print_error("rehearse: skipped %s\n", rh_status_message(status));
    rh_status_free(status);
  }
  json_decref(in.report);
  rh_arena_free(&in.arena);
  return is_known;
}

static rh_status import_folder(importer *all, const char *folder) {
  rh_words paths = {0};
  bool has_any = false;
  RH_TRY(rh_find_files(&all->call->arena, folder, rh_is_plain_file, &paths));
  for (size_t i = 0; i < paths.count; i++)
    has_any |= import_file(all, paths.items[i], folder);
  return has_any ? RH_OK : RH_FAIL(RH_NOT_FOUND, "%s: this folder has no " KNOWN_KINDS, folder);
}

static rh_status import(rh_invocation *call) {
  importer all = {call};
  rh_deliveries deliveries = {0};
  RH_TRY(rh_sweep_shape_read(call, &all.given));
  for (size_t i = 0; i < RH_LENGTH(kinds); i++)
    all.claims[i] = (rh_claims){call, kinds[i].name, .deliveries = &deliveries};
  for (size_t i = 0; i < call->operands.count; i++) {
    const char *path = call->operands.items[i];
    if (rh_is_folder(path))
      rh_invocation_report(call, import_folder(&all, path));
    else
      import_file(&all, path, path);
  }
  for (size_t i = 0; i < RH_LENGTH(kinds); i++)
    if (all.claims[i].files.count)
      rh_invocation_report(call, kinds[i].import_jobs(&all.claims[i]));
  return rh_deliveries_finish(call, &deliveries);
}

static const rh_option options[] = {
    {"output", "SCENARIO", "the file to write, a folder for several jobs, or -", 'o'},
    RH_SWEEP_OPTIONS,
    {"tag", "NAME", "label the runs, for compare and show"},
    {0}};

const rh_command rh_import_command = {
    .name = "import",
    .operands = "PATH...",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "Records nccl-tests output as runs, and turns HLO, logs and dumps into a scenario",
    .example = "all_reduce.log --gpus-per-node 8 --tag cluster",
    .options = options,
    .run = import,
};
