#include "calibrate/inputs.h"

#include <unistd.h>

#include "base/paths.h"
#include "import/find_files.h"
#include "import/gpu_name.h"
#include "importers/torch_profiler.h"
#include "store/profile.h"
#include "store/read_runs.h"
#include "workloads/bench/calibration_rows.h"

// One job, from its traces or from the database.
typedef struct profiled_job {
  const char *source;
  const char *gpu; // these two are NULL if unknown
  const char *nccl_version;
  rh_measurements rows; // one for each shape of transfer; never none
} profiled_job;

typedef struct reader {
  rh_import_state *state;
  rh_calibration_inputs *inputs;
  rh_import_batch traces;
  RH_VECTOR(profiled_job) jobs;
  const char *gpu; // as the first part that names one does
  const char *gpu_place;
} reader;

// Notes that the rows from `first` on came from `place`.
static rh_status add_part(reader *r, const char *place, size_t first, const char *gpu,
                          const char *nccl_version) {
  if (gpu && r->gpu && !rh_is_same_gpu_model(gpu, r->gpu))
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%s: this ran on %s, but %s on %s; calibrate each kind of GPU by itself", place,
                   gpu, r->gpu_place, r->gpu);
  if (!r->gpu) {
    r->gpu = gpu;
    r->gpu_place = place;
  }
  if (nccl_version && strncmp(nccl_version, "2.", 2) == 0)
    r->inputs->nccl_version = nccl_version;
  return RH_PUSH(&r->state->arena, r->inputs->parts,
                 (rh_calibration_part){place, first, r->inputs->rows.count - first});
}

static rh_status take_sweep(reader *r, const char *path, const rh_measured_sweep *sweep) {
  const size_t first = r->inputs->rows.count;
  const char *omission, *place, *failure;
  rh_string_builder text = {.arena = &r->state->arena};
  rh_append(&text, "%s:%u", path, sweep->line);
  RH_TRY(rh_string_finish(&text, &place));
  if (sweep->failure.line) {
    text = (rh_string_builder){.arena = &r->state->arena};
    rh_sweep_add_failure_text(&text, sweep);
    RH_TRY(rh_string_finish(&text, &failure));
    rh_reporter_notify(&r->state->reporter, RH_NOTICE_INPUT, "%s: it %s", place, failure);
  }
  RH_TRY(rh_sweep_measurements(&r->state->arena, sweep, &r->inputs->rows, &omission));
  if (omission)
    rh_reporter_notify(&r->state->reporter, RH_NOTICE_INPUT, "%s: %s", place, omission);
  if (r->inputs->rows.count == first)
    return RH_OK;
  if (sweep->other_gpu)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%s: this ran on both %s and %s, but a machine has one kind of GPU", place,
                   sweep->gpu, sweep->other_gpu);
  return add_part(r, place, first, sweep->gpu, sweep->nccl_version);
}

static rh_status keep_unless_empty(rh_arena *arena, const char *text, const char **kept) {
  return rh_arena_copy_string(arena, text && *text ? text : NULL, kept);
}

// A kernel's time has no launch in it, and so no thread counts as launching.
static rh_status add_job(reader *r, profiled_job job, const rh_measured_transfers *transfers) {
  rh_arena *arena = &r->state->arena;
  if (!transfers->count)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%s: no transfer is known apart from its waiting; that takes the trace of every "
                   "rank of a group, and the calls' sizes",
                   job.source);
  for (const rh_measured_transfer *t = transfers->items; t < transfers->items + transfers->count;
       t++)
    RH_TRY(RH_PUSH(arena, job.rows,
                   (rh_measurement){{t->kind, t->type, RH_SUM, (double)t->bytes},
                                    t->ranks,
                                    t->ranks_per_node,
                                    .time = (double)t->time,
                                    .job_gpus_per_node = t->gpus_per_node}));
  RH_TRY(keep_unless_empty(arena, job.source, &job.source));
  RH_TRY(keep_unless_empty(arena, job.gpu, &job.gpu));
  RH_TRY(keep_unless_empty(arena, job.nccl_version, &job.nccl_version));
  return RH_PUSH(arena, r->jobs, job);
}

static rh_status add_traced_job(const void *state, const char *source, rh_profile_import *import) {
  return add_job(
      *(reader *const *)state,
      (profiled_job){source, import->machine.gpu, import->profile.traced.items[0]->nccl_version},
      &import->measured.transfers);
}

static rh_status add_stored_job(reader *r, const char *selector, const char *id, json_t **run) {
  rh_import_state *state = r->state;
  rh_measured_transfers transfers = {0};
  RH_TRY(rh_run_describe(state->store, id, run));
  RH_TRY(rh_profile_read_transfers(state->store, id, &state->arena, &transfers));
  return add_job(r,
                 (profiled_job){selector, rh_row_text(json_object_get(*run, "hardware"), "gpu"),
                                rh_row_text(json_object_get(*run, "versions"), "nccl")},
                 &transfers);
}

// Adds the runs from traces that an id, a tag or a backend selects, which may be none.
static rh_status add_stored_jobs(reader *r, const char *selector) {
  rh_import_state *state = r->state;
  json_t *runs = NULL;
  const bool was_open = state->store->db;
  RH_TRY(rh_store_ensure_open(state->store, RH_STORE_READ));
  if (!was_open && state->store->is_missing)
    rh_reporter_notify(&state->reporter, RH_NOTICE_SKIPPED, "nothing is recorded in %s yet",
                       state->store->path);
  rh_status status = rh_runs_select(state->store, selector, &runs, NULL);
  if (status.code == RH_NOT_FOUND) {
    rh_status_free(status);
    return RH_OK;
  }
  for (size_t i = 0; !rh_failed(status) && i < json_array_size(runs); i++) {
    json_t *run = NULL;
    if (rh_is_profiled(json_array_get(runs, i)))
      status = add_stored_job(r, selector, rh_row_text(json_array_get(runs, i), "run"), &run);
    json_decref(run);
  }
  json_decref(runs);
  return status;
}

static rh_status take_job(reader *r, const profiled_job *job) {
  const size_t first = r->inputs->rows.count;
  for (size_t i = 0; i < job->rows.count; i++)
    RH_TRY(RH_PUSH(&r->state->arena, r->inputs->rows, job->rows.items[i]));
  return add_part(r, job->source, first, job->gpu, job->nccl_version);
}

// One file that was named, or found in a folder.
typedef struct visit {
  reader *reader;
  const char *path;
  const char *operand;
  bool has_traces;
} visit;

// A folder or an archive may hold other things too.
static rh_status read_sweeps(const visit *v, rh_archive_member *member) {
  rh_import_state *state = v->reader->state;
  rh_source source;
  RH_TRY(rh_archive_read_source(member, &source));
  const bool is_inspected = rh_inspector_recognise(&source);
  if (member->path != v->operand && !is_inspected && !rh_nccl_tests_recognise(&source)) {
    rh_reporter_notify(&state->reporter, RH_NOTICE_SKIPPED,
                       "skipped %s: this is no profiler trace or output of nccl-tests",
                       source.path);
    return RH_OK;
  }
  if (rh_is_same_file(v->path, state->options->output))
    return RH_FAIL(RH_INVALID_ARGUMENT, "-o %s would replace one of the measurements",
                   state->options->output);
  RH_TRY(rh_arena_copy_string(&state->arena, source.path, &source.path));
  return is_inspected
             ? rh_inspector_read(&state->arena, &source, &state->reporter, &state->sweeps.inspected)
             : rh_sweep_input_add(&state->arena, &state->sweeps, &source);
}

static rh_status read_member(void *state, rh_archive_member *member) {
  visit *v = state;
  bool is_trace = false;
  if (rh_is_plain_file(v->path))
    RH_TRY(rh_profile_recognise_member(member, &is_trace));
  v->has_traces |= is_trace;
  return is_trace ? RH_OK : read_sweeps(v, member);
}

static rh_status read_file(reader *r, const char *path, const char *operand) {
  visit v = {r, path, operand};
  RH_TRY(rh_archive_visit(&(rh_source){path}, read_member, &v));
  if (!v.has_traces)
    return RH_OK;
  RH_TRY(rh_check_input_is_not_output(path, r->state->options->output));
  return RH_PUSH(&r->state->arena, r->traces.files, (rh_input_file){path, operand});
}

static size_t file_count(const reader *r) {
  const rh_sweep_input *sweeps = &r->state->sweeps;
  return r->traces.files.count + sweeps->files.count + sweeps->inspected.file_count;
}

static rh_status read_operand(reader *r, const char *operand) {
  const size_t known = r->jobs.count;
  rh_paths paths = {0};
  if (strcmp(operand, "-") != 0 && access(operand, F_OK) != 0)
    RH_TRY(add_stored_jobs(r, operand));
  if (r->jobs.count > known)
    return RH_OK;
  const size_t files = file_count(r);
  const bool is_folder = rh_is_folder(operand);
  RH_TRY(is_folder ? rh_find_files(&r->state->arena, operand, rh_is_plain_file, &r->state->reporter,
                                   &paths)
                   : read_file(r, operand, operand));
  for (size_t i = 0; i < paths.count; i++)
    rh_reporter_fail(&r->state->reporter, read_file(r, paths.items[i], operand));
  return file_count(r) > files
             ? RH_OK
             : RH_FAIL(RH_NOT_FOUND, "%s: this %s has no profiler trace or output of nccl-tests",
                       operand, is_folder ? "folder" : "archive");
}

rh_status rh_calibration_inputs_read(rh_import_state *state, rh_calibration_inputs *inputs) {
  reader *r = &(reader){state, inputs, {state, &rh_profiler_importer}};
  for (size_t i = 0; i < state->options->paths.count; i++)
    rh_reporter_fail(&r->state->reporter, read_operand(r, state->options->paths.items[i]));
  RH_TRY(rh_sweep_input_join(&state->arena, &state->sweeps));
  if (!state->reporter.failures)
    RH_TRY(rh_sweep_input_check_flags(&r->state->sweeps, r->traces.files.count > 0));
  for (size_t i = 0; i < r->state->sweeps.files.count; i++) {
    const rh_sweep_file *file = &r->state->sweeps.files.items[i];
    for (size_t j = 0; j < file->tests.sweeps.count; j++)
      rh_reporter_fail(&r->state->reporter,
                       take_sweep(r, file->path, &file->tests.sweeps.items[j]));
  }
  RH_TRY(rh_each_profile(&r->traces, add_traced_job, &r));
  for (size_t i = 0; i < r->jobs.count; i++)
    rh_reporter_fail(&r->state->reporter, take_job(r, &r->jobs.items[i]));
  return RH_OK;
}
