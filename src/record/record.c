#include "record/record.h"

#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/paths.h"
#include "record/machine_json.h"
#include "rehearse/tools/record.h"
#include "runtime/job/job.h"
#include "scenario/scenario.h"
#include "sim/machine/figures.h"
#include "store/json.h"
#include "store/profile.h"

// The length of the folder that both lie in, with its slash.
static size_t shared_folder_length(const char *path, const char *other) {
  size_t length = 0;
  for (size_t i = 0; path[i] && path[i] == other[i]; i++)
    length = path[i] == '/' ? i + 1 : length;
  return length;
}

// A member of a sweep may be recorded in memory before the database exists. The deepest folder on
// its path that does exist then stands for it.
static bool locate_database(const char *path, char found[PATH_MAX + 1]) {
  char folder[PATH_MAX];
  if (realpath(path, found))
    return true;
  snprintf(folder, sizeof folder, "%s", path);
  for (char *at = dirname(folder); !realpath(at, found); at = dirname(at))
    if (!at[1] && strchr("./", *at))
      return false;
  memcpy(found + strlen(found), "/", sizeof "/");
  return true;
}

// Gives a file one name however its path is spelled, for the column `runs.scenario_file`.
static rh_status file_identity(rh_arena *arena, const rh_store *store, const char *path,
                               const char **file) {
  char whole[PATH_MAX], database[PATH_MAX + 1], here[PATH_MAX + 1];
  if (!rh_is_plain_file(path) || !realpath(path, whole) ||
      !locate_database(store->path, database) || !realpath(".", here))
    return rh_arena_copy_string(arena, path, file);
  memcpy(here + strlen(here), "/", sizeof "/");
  const size_t root = shared_folder_length(here, database);
  return rh_arena_copy_string(arena, whole + (strncmp(whole, here, root) == 0 ? root : 0), file);
}

// The values are the job's parsed ones, so that 1KiB and 1024 are one assumption.
static rh_status add_assumptions(const rh_run_setup *setup, const rh_job *job, json_t *options) {
  for (rh_assumption which = 0; which < RH_ASSUMPTION_COUNT; which++) {
    for (size_t i = 0; i < setup->assumptions.count; i++) {
      if (strcasecmp(setup->assumptions.items[i].name, rh_assumption_name(which)) != 0)
        continue;
      if (!json_object_get(options, "assume"))
        RH_TRY(rh_json_set(options, "assume", json_object()));
      RH_TRY(rh_json_set(json_object_get(options, "assume"), rh_assumption_name(which),
                         json_string(rh_format_assumption(&job->assumptions, which).text)));
    }
  }
  return RH_OK;
}

// These too are the parsed values.
static rh_status add_figures(const rh_prepared_run *run, json_t *options) {
  RH_TRY(rh_json_set(options, "machine_set", json_object()));
  for (size_t i = 0; i < run->setup->figures.count; i++) {
    const char *name = run->setup->figures.items[i].name;
    const rh_parameter *parameter;
    RH_TRY(rh_figure_find(name, &parameter));
    RH_TRY(rh_json_set(json_object_get(options, "machine_set"), name,
                       rh_figure_json(run->machine, parameter)));
  }
  return RH_OK;
}

static rh_status add_schedule(const rh_schedule *schedule, json_t *options) {
  uint64_t hash = rh_key_of_bytes(&schedule->assumptions, sizeof schedule->assumptions, 0).low;
  for (const rh_turn *turn = schedule->turns; turn < schedule->turns + schedule->turn_count; turn++)
    hash = rh_mix(rh_mix(hash + (uint64_t)turn->device.value) + turn->program);
  return rh_json_set(options, "schedule", json_sprintf("%016" PRIx64, hash));
}

static rh_status add_word(json_t *options, const char *key, const char *word) {
  return word ? rh_json_set(options, key, rh_json_string(rh_lower_case(word).text)) : RH_OK;
}

static rh_status add_flag(json_t *options, const char *key, bool is_set) {
  return is_set ? rh_json_set(options, key, json_true()) : RH_OK;
}

static rh_status add_real_options(const rh_run_setup *setup, json_t *options) {
  if (setup->warmups >= 0)
    RH_TRY(rh_json_set(options, "warmup", json_integer(setup->warmups)));
  if (setup->timing != RH_TIME_OPS)
    RH_TRY(add_word(options, "timing", setup->as_given.timing));
  RH_TRY(add_flag(options, "share_gpu", setup->shares_gpu));
  return add_flag(options, "force", setup->is_forced);
}

static rh_status add_limits(const rh_run_setup *setup, json_t *options) {
  const char *const limits[][2] = {{"timeout", setup->as_given.timeout},
                                   {"max_steps", setup->as_given.max_steps},
                                   {"max_memory", setup->as_given.max_memory},
                                   {"budget", setup->as_given.budget}};
  for (size_t i = 0; i < RH_LENGTH(limits); i++)
    if (limits[i][1])
      RH_TRY(rh_json_set(options, limits[i][0], rh_json_string(limits[i][1])));
  return RH_OK;
}

// Fills in the column `runs.options` with those options of the setup that the backend uses.
static rh_status add_options(rh_arena *arena, const rh_store *store, const rh_prepared_run *run,
                             const rh_backend_entry *backend, json_t *options) {
  const rh_run_setup *setup = run->setup;
  const bool is_real = rh_backend_has(backend, RH_IS_REAL);
  // A real backend takes the time of a compute from the machine. A simulated preset is left out,
  // since the run has the machine's name.
  if (setup->machine &&
      (is_real || (rh_backend_has(backend, RH_SIMULATES) && rh_is_plain_file(setup->machine)))) {
    const char *machine;
    RH_TRY(file_identity(arena, store, setup->machine, &machine));
    RH_TRY(rh_json_set(options, "machine", rh_json_string(machine)));
  }
  if (setup->figures.count && rh_backend_has(backend, RH_SIMULATES | RH_IS_REAL))
    RH_TRY(add_figures(run, options));
  if (rh_backend_has(backend, RH_SIMULATES | RH_CALLS_NCCL)) {
    RH_TRY(add_word(options, "algorithm", setup->use.algorithm));
    RH_TRY(add_word(options, "protocol", setup->use.protocol));
  }
  if (run->job)
    RH_TRY(add_assumptions(setup, run->job, options));
  if (run->schedule)
    RH_TRY(add_schedule(run->schedule, options));
  if (is_real)
    RH_TRY(add_real_options(setup, options));
  RH_TRY(add_flag(options, "no_races", setup->options.skips_races));
  RH_TRY(add_flag(options, "strict", setup->is_strict));
  return add_limits(setup, options);
}

static rh_status add_scenario(rh_arena *arena, const rh_store *store, const rh_scenario *scenario,
                              rh_run_record *record) {
  record->scenario = record->scenario ? record->scenario : scenario->name;
  record->path = scenario->document.path;
  record->source = scenario->document.source;
  record->source_size = scenario->document.size;
  record->source_is_utf16 = scenario->document.is_utf16;
  return file_identity(arena, store, record->path, &record->file);
}

static rh_status complete_record(rh_arena *arena, const rh_store *store, const rh_prepared_run *run,
                                 const rh_backend_entry *backend, rh_run_record *record) {
  record->tag = run->setup->tag;
  record->backend = backend->name;
  record->seed = (int64_t)run->setup->options.seed;
  record->keeps_all = run->setup->options.record_all;
  record->job = run->job;
  if (run->scenario)
    RH_TRY(add_scenario(arena, store, run->scenario, record));
  if (run->machine && record->result->clock == RH_CLOCK_SIMULATED) {
    record->machine_name = run->machine->name;
    RH_TRY(rh_machine_json(run->machine, &record->machine));
  }
  RH_TRY(rh_allocated(record->options =
                          record->layout ? json_copy(record->layout->options) : json_object()));
  return add_options(arena, store, run, backend, record->options);
}

rh_status rh_record_prepared_run(rh_store *store, const rh_prepared_run *run,
                                 const rh_backend_entry *backend, rh_run_record record,
                                 rh_uuid *id) {
  rh_arena arena = {0};
  rh_status status = complete_record(&arena, store, run, backend, &record);
  if (!rh_failed(status))
    status = rh_store_record(store, &record, id);
  json_decref(record.options);
  json_decref(record.machine);
  rh_arena_free(&arena);
  return status;
}

rh_status rh_record_run(rh_store *store, rh_job *job, const rh_result *result,
                        const rh_record_options *options, rh_uuid *id) {
  if (!options->backend || (!options->scenario && !options->name))
    return RH_FAIL(RH_INVALID_ARGUMENT, "a record needs a backend, and a scenario or a name");
  // Readers of the database expect further tables for the runs that are filed under these.
  if (strcmp(options->backend, RH_SEARCH_BACKEND) == 0 ||
      strcmp(options->backend, RH_PROFILER_BACKEND) == 0)
    return RH_FAIL(RH_INVALID_ARGUMENT, "the backend name '%s' is reserved", options->backend);
  if (result->clock == RH_CLOCK_SIMULATED && !options->machine)
    return RH_FAIL(RH_INVALID_ARGUMENT, "the record of a simulated run needs its machine");
  rh_run_setup setup = {.tag = options->tag};
  if (options->cluster_options)
    setup.options = *options->cluster_options;
  RH_TRY(rh_store_ensure_open(store, RH_STORE_WRITE));
  return rh_record_prepared_run(
      store, &(rh_prepared_run){&setup, options->scenario, .job = job, .machine = options->machine},
      &(rh_backend_entry){options->backend}, (rh_run_record){options->name, .result = result}, id);
}
