#include "importers/torch_profiler.h"

#include "base/paths.h"
#include "import/torch_profiler/kineto/json_fields.h"
#include "rehearse/scenario.h"
#include "store/profile.h"

static bool recognise(const rh_source *source) {
  return rh_kineto_recognise(source->text);
}

static const char *folder_of(const rh_input_file *input) {
  return input->path == input->operand ? NULL : input->operand;
}

// Several files that were named one by one are known by their folder.
static rh_status source_of(rh_arena *arena, const rh_input_file *first, size_t count,
                           const char **source) {
  const size_t length = (size_t)rh_folder_length(first->path);
  *source = folder_of(first) || count == 1 ? first->operand
            : length                       ? rh_arena_copy_text(arena, first->path, length)
                                           : ".";
  return rh_allocated(*source);
}

static rh_status visit_job(const rh_import_batch *batch, rh_arena *arena, const rh_profile_job *job,
                           const char *source, rh_profile_visitor *visit, const void *state) {
  rh_profile_import import;
  if (job->folder)
    RH_TRY(rh_arena_copy_string(&batch->state->arena, job->folder, &source));
  rh_reporter_notify(&batch->state->reporter, RH_NOTICE_PROGRESS, "importing %s", source);
  const rh_status status =
      rh_profile_analyse(arena, job, batch->state->sweeps.given.gpus_per_node, &import);
  return rh_failed(status) ? RH_PREFIX(status, "%s: ", source) : visit(state, source, &import);
}

// Visits the jobs among the files that lie in the same folder as `first`, or that were named like
// it.
static rh_status visit_files(const rh_import_batch *batch, const rh_input_file *first,
                             rh_arena *arena, rh_profile_visitor *visit, const void *state) {
  rh_profile_loader loader = {{arena}};
  rh_profile_jobs jobs = {0};
  const char *source;
  size_t count = 0;
  for (const rh_input_file *input = first; input < batch->files.items + batch->files.count;
       input++) {
    if (folder_of(input) != folder_of(first))
      continue;
    rh_reporter_notify(&batch->state->reporter, RH_NOTICE_PROGRESS, "reading %s", input->path);
    RH_TRY(rh_profile_load(&loader, &(rh_source){input->path, input->kept.text, input->kept.size}));
    count++;
  }
  RH_TRY(source_of(&batch->state->arena, first, count, &source));
  RH_TRY(rh_profile_sort_jobs(&loader, &jobs));
  if (!jobs.count)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: there is no profiler trace here", source);
  for (size_t i = 0; i < jobs.count; i++)
    rh_reporter_fail(&batch->state->reporter,
                     visit_job(batch, arena, jobs.items[i], source, visit, state));
  return RH_OK;
}

rh_status rh_each_profile(const rh_import_batch *batch, rh_profile_visitor *visit,
                          const void *state) {
  rh_map seen = {0};
  for (size_t i = 0; i < batch->files.count; i++) {
    rh_input_file *input = &batch->files.items[i];
    if (rh_map_get(&seen, rh_key_of(folder_of(input), 0)))
      continue;
    RH_TRY(rh_map_put(&seen, &batch->state->arena, rh_key_of(folder_of(input), 0), input));
    rh_arena arena = {0};
    rh_reporter_fail(&batch->state->reporter, visit_files(batch, input, &arena, visit, state));
    rh_arena_free(&arena);
  }
  return RH_OK;
}

// What must be freed after a run is recorded.
typedef struct recording {
  rh_scenario *scenario;
  rh_context *context;
  rh_result *result;
  json_t *environment;
} recording;

static json_t *text_or_null(const char *text) {
  return *text ? rh_json_string(text) : NULL;
}

// The run's ops are those of its scenario's thunks, which is what lets `compare` pair them.
static rh_status record(const rh_import_state *state, const char *source,
                        const rh_profile_import *import, recording *r, rh_uuid *id) {
  const rh_imported *imported = &import->imported;
  const size_t size = strlen(imported->scenario);
  const uint32_t per_node = import->machine.gpus_per_node;
  rh_job *job;
  RH_TRY(rh_context_create(&r->context));
  rh_status status = rh_scenario_parse("its scenario", imported->scenario, size, &r->scenario);
  if (!rh_failed(status))
    status = rh_scenario_build(r->scenario, r->context, NULL, 0, &job);
  if (rh_failed(status))
    return RH_PREFIX(status, "%s is too large; import fewer ranks or steps: ", source);
  RH_TRY(rh_profile_result(&import->profile, job, &r->result));
  r->environment = json_pack("{s:{s:o*}, s:{s:o*, s:i}}", "versions", "nccl",
                             text_or_null(import->profile.traced.items[0]->nccl_version),
                             "hardware", "gpu", text_or_null(import->machine.gpu), "nodes",
                             (int)((imported->devices + per_node - 1) / per_node));
  RH_TRY(rh_allocated(r->environment));
  const rh_run_record run = {.scenario = rh_scenario_name(r->scenario),
                             .path = source,
                             .source = imported->scenario,
                             .source_size = size,
                             .tag = state->options->tag,
                             .backend = RH_PROFILER_BACKEND,
                             .environment = r->environment,
                             .keeps_all = true,
                             .job = job,
                             .result = r->result,
                             .profile = &(rh_profile_record){
                                 imported->notes.items, imported->notes.count, &import->measured}};
  RH_TRY(rh_import_open_store(state, source));
  return rh_profile_record_run(state->store, &run, id);
}

// The job must outlast the arena in which its traces were read.
static rh_status keep_imported(rh_arena *arena, const rh_imported *imported, rh_imported *kept) {
  *kept = (rh_imported){.devices = imported->devices};
  RH_TRY(rh_arena_copy_string(arena, imported->scenario, &kept->scenario));
  for (size_t i = 0; i < imported->collectives.count; i++)
    RH_TRY(RH_PUSH(arena, kept->collectives, imported->collectives.items[i]));
  for (size_t i = 0; i < imported->notes.count; i++) {
    const char *note;
    RH_TRY(rh_arena_copy_string(arena, imported->notes.items[i], &note));
    RH_TRY(RH_PUSH(arena, kept->notes, note));
  }
  return RH_OK;
}

static rh_status import_job(const void *state, const char *source, rh_profile_import *import) {
  const rh_import_batch *batch = state;
  rh_arena *arena = &batch->state->arena;
  const char *name = rh_job_name_of(arena, source);
  recording r = {0};
  rh_imported kept;
  rh_uuid id;
  RH_TRY(rh_allocated(name));
  RH_TRY(rh_profile_make_scenario(import, name));
  const rh_status status = record(batch->state, source, import, &r, &id);
  json_decref(r.environment);
  rh_result_destroy(r.result);
  rh_context_destroy(r.context);
  rh_scenario_destroy(r.scenario);
  RH_TRY(status);
  RH_TRY(keep_imported(arena, &import->imported, &kept));
  rh_imported_job job = {source, .time = import->profile.time};
  RH_TRY(rh_arena_copy_string(arena, id.text, &job.run));
  json_t *details =
      json_pack("{s:s, s:f, s:f, s:I, s:I, s:s}", "run", id.text, "time_us",
                (double)import->profile.time / 1000, "replay_us", (double)import->replayed / 1000,
                "files", (json_int_t)import->profile.traced.count, "steps",
                (json_int_t)import->measured.steps.count, "machine", import->machine.preset);
  return rh_import_add_job(batch, job, &kept, details);
}

static rh_status import_jobs(const rh_import_batch *batch) {
  return rh_each_profile(batch, import_job, batch);
}

const rh_importer rh_profiler_importer = {
    .kind = "profiler",
    .description = "profiler trace",
    .makes_scenarios = true,
    .records_runs = true,
    .recognise_start = rh_profile_recognise_member,
    .recognise = recognise,
    .import = import_jobs,
};
