// Gives each input file to the importer that recognises it, and then lets each importer run.
#include <assert.h>
#include <stdlib.h>

#include "base/paths.h"
#include "import/find_files.h"
#include "import/trace_files/load.h"
#include "importers/nccl_tests.h"
#include "importers/torch_profiler.h"
#include "importers/trace.h"

extern const rh_importer rh_hlo_importer, rh_nccl_inspector_importer, rh_nccl_topology_importer;

// A file belongs to the first of these that recognises it.
static const rh_importer *const importers[] = {
    &rh_profiler_importer,       &rh_flight_recorder_importer, &rh_hlo_importer,
    &rh_nccl_inspector_importer, &rh_nccl_tests_importer,      &rh_nccl_log_importer,
    &rh_nccl_topology_importer,
};

enum {
  IMPORTER_COUNT = RH_LENGTH(importers)
};

static rh_short_string format_known_kinds(void) {
  rh_short_string list = {""};
  for (size_t i = 0; i < IMPORTER_COUNT; i++)
    list = rh_format("%s%s%s", list.text,
                     !i                       ? ""
                     : i + 1 < IMPORTER_COUNT ? ", "
                                              : " or ",
                     importers[i]->description);
  return list;
}

// One file that was named, or found in a folder.
typedef struct visit {
  rh_import_batch *batches;
  const char *path;
  const char *operand;
  bool can_be_reopened;
  bool is_archive;
  bool is_streamed; // an importer has been given the whole file
  bool has_known;
} visit;

static rh_status add_to_batch(const visit *v, rh_import_batch *batch, rh_source source,
                              bool keeps_text) {
  rh_import_state *state = batch->state;
  RH_TRY(rh_check_input_is_not_output(v->path, state->options->output));
  if (source.path != v->path)
    RH_TRY(rh_arena_copy_string(&state->arena, source.path, &source.path));
  rh_input_file file = {source.path, v->operand};
  if (batch->importer->read) {
    RH_TRY(batch->importer->read(state, &source));
  } else if (keeps_text) {
    file.kept = source;
    RH_TRY(rh_source_keep(&state->arena, &file.kept));
  }
  return RH_PUSH(&state->arena, batch->files, file);
}

static rh_status recognise(visit *v, rh_archive_member *member, bool *is_known) {
  rh_source source;
  for (size_t i = 0; v->can_be_reopened && i < IMPORTER_COUNT; i++) {
    if (importers[i]->recognise_start)
      RH_TRY(importers[i]->recognise_start(member, is_known));
    if (!*is_known)
      continue;
    const bool is_new = !v->is_streamed;
    v->is_streamed = true;
    return is_new ? add_to_batch(v, &v->batches[i], (rh_source){v->path}, false) : RH_OK;
  }
  RH_TRY(rh_archive_read_source(member, &source));
  // Output of nccl-tests can be a log of calls too, and is taken as one if a scenario is wanted.
  const bool needs_scenario =
      v->batches->state->options->wants_scenario && rh_log_recognise(&source, true);
  for (size_t i = 0; i < IMPORTER_COUNT; i++) {
    *is_known =
        (!needs_scenario || importers[i]->makes_scenarios) && importers[i]->recognise(&source);
    // A file that its start did not give away had to be decoded, and cannot be read as a stream.
    if (*is_known)
      return add_to_batch(v, &v->batches[i], source,
                          !member->can_be_reopened || importers[i]->recognise_start);
  }
  return source.size ? RH_FAIL(RH_INVALID_ARGUMENT, "%s: this is no %s", source.path,
                               format_known_kinds().text)
                     : RH_FAIL(RH_INVALID_ARGUMENT, "%s: the file is empty", source.path);
}

// An unknown file is a failure only if it was named, since a folder may hold other things too.
static void report(const visit *v, rh_status status, bool matters) {
  rh_reporter *reporter = &v->batches->state->reporter;
  if (matters || status.code != RH_INVALID_ARGUMENT) {
    rh_reporter_fail(reporter, status);
  } else {
    rh_reporter_notify(reporter, RH_NOTICE_SKIPPED, "skipped %s", rh_status_message(status));
    rh_status_free(status);
  }
}

static rh_status add_member(void *state, rh_archive_member *member) {
  visit *v = state;
  bool is_known = false;
  const rh_status status = recognise(v, member, &is_known);
  if (member->is_past_limit)
    return status;
  report(v, status, is_known || member->path == v->operand);
  v->has_known |= is_known;
  v->is_archive = member->is_in_archive;
  return RH_OK;
}

// Returns whether an importer knows the file, or one in it.
static bool add_file(rh_import_batch *batches, const char *path, const char *operand) {
  const bool is_stdin = strcmp(path, "-") == 0;
  visit v = {batches, path, operand, !is_stdin && rh_is_plain_file(path)};
  if (!is_stdin)
    rh_reporter_notify(&batches->state->reporter, RH_NOTICE_PROGRESS, "reading %s", path);
  rh_status status = rh_archive_visit(&(rh_source){path}, add_member, &v);
  if (!rh_failed(status) && !v.has_known && v.is_archive && path == operand)
    status = RH_FAIL(RH_NOT_FOUND, "%s: this archive has no %s", path, format_known_kinds().text);
  report(&v, status, v.has_known || path == operand);
  return v.has_known;
}

static rh_status add_folder(rh_import_batch *batches, const char *folder) {
  rh_import_state *state = batches->state;
  rh_paths paths = {0};
  bool has_any = false;
  RH_TRY(rh_find_files(&state->arena, folder, rh_is_plain_file, &state->reporter, &paths));
  for (size_t i = 0; i < paths.count; i++)
    has_any |= add_file(batches, paths.items[i], folder);
  return has_any ? RH_OK
                 : RH_FAIL(RH_NOT_FOUND, "%s: this folder has no %s", folder,
                           format_known_kinds().text);
}

// Refuses an option that has no effect on these inputs, before anything is recorded.
static rh_status check_options(const rh_import_batch *batches) {
  const rh_import_options *options = batches->state->options;
  bool makes_scenarios = false, records_runs = false, has_traces = false;
  for (size_t i = 0; i < IMPORTER_COUNT; i++) {
    if (!batches[i].files.count)
      continue;
    assert(importers[i]->makes_scenarios || importers[i]->records_runs);
    makes_scenarios |= importers[i]->makes_scenarios;
    records_runs |= importers[i]->records_runs;
    has_traces |= importers[i] == &rh_profiler_importer;
  }
  // No input could be read, which has been reported.
  if (!makes_scenarios && !records_runs)
    return RH_OK;
  if (options->wants_scenario && !makes_scenarios)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%s%s has no effect: output of nccl-tests becomes runs, not a scenario",
                   options->output ? "-o " : "wants_scenario",
                   options->output ? options->output : "");
  if (options->tag && !records_runs)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "--tag has no effect: these inputs become a scenario, and record no run");
  return rh_sweep_input_check_flags(&batches->state->sweeps, has_traces);
}

static rh_status read_shape(const rh_import_options *options, rh_sweep_shape *shape) {
  *shape = (rh_sweep_shape){.ranks = options->devices,
                            .gpus_per_node = options->gpus_per_node,
                            .gpus_per_thread = options->gpus_per_thread};
  if (RH_MAX_OF(shape->ranks, RH_MAX_OF(shape->gpus_per_node, shape->gpus_per_thread)) >
      RH_MAX_DEVICES)
    return RH_FAIL(RH_INVALID_ARGUMENT, "a job has at most %d devices", RH_MAX_DEVICES);
  return options->collective ? rh_benchmark_parse(options->collective, &shape->collective) : RH_OK;
}

static rh_status import_all(rh_import_state *state) {
  const rh_text_list paths = state->options->paths;
  rh_import_batch batches[IMPORTER_COUNT];
  for (size_t i = 0; i < IMPORTER_COUNT; i++)
    batches[i] = (rh_import_batch){state, importers[i]};
  RH_TRY(read_shape(state->options, &state->sweeps.given));
  for (size_t i = 0; i < paths.count; i++) {
    if (rh_is_folder(paths.items[i]))
      rh_reporter_fail(&state->reporter, add_folder(batches, paths.items[i]));
    else
      add_file(batches, paths.items[i], paths.items[i]);
  }
  RH_TRY(rh_sweep_input_join(&state->arena, &state->sweeps));
  RH_TRY(check_options(batches));
  for (size_t i = 0; i < IMPORTER_COUNT; i++)
    if (batches[i].files.count)
      rh_reporter_fail(&state->reporter, importers[i]->import(&batches[i]));
  state->import = (rh_import){state->jobs.items, state->jobs.count, state->benchmarks.items,
                              state->benchmarks.count};
  return RH_OK;
}

rh_status rh_import_files(rh_store *store, const rh_import_options *options, rh_import **import) {
  *import = NULL;
  if (!options->paths.count)
    return RH_FAIL(RH_INVALID_ARGUMENT, "an import needs at least one path");
  rh_import_state *state = malloc(sizeof *state);
  RH_TRY(rh_allocated(state));
  *state = (rh_import_state){.options = options,
                             .store = store,
                             .reporter = {options->listener},
                             .sweeps = {&state->reporter}};
  *import = &state->import;
  return rh_reporter_finish(&state->reporter, import_all(state));
}

void rh_import_destroy(rh_import *import) {
  rh_import_state *state = (rh_import_state *)import;
  if (!state)
    return;
  for (size_t i = 0; i < state->jobs.count; i++)
    json_decref(rh_job_detail_of(state->jobs.items[i])->fields);
  rh_arena_free(&state->arena);
  free(state);
}
