#include "cli/import/torch_profiler.h"

#include "base/paths.h"
#include "base/units.h"
#include "cli/print/output.h"
#include "cli/print/progress.h"
#include "cli/print/run.h"
#include "import/torch_profiler/kineto/json_fields.h"
#include "rehearse/scenario.h"
#include "store/profile.h"

bool rh_is_profile_text(const rh_source *source) {
  return rh_kineto_recognise(source->text);
}

static const char *folder_of(const rh_claim *claim) {
  return claim->path == claim->operand ? NULL : claim->operand;
}

// Several files that were named one by one are known by their folder.
static rh_status source_of(rh_arena *arena, const rh_claim *first, size_t count,
                           const char **source) {
  const size_t length = (size_t)rh_folder_length(first->path);
  *source = folder_of(first) || count == 1 ? first->operand
            : length                       ? rh_arena_copy_text(arena, first->path, length)
                                           : ".";
  return rh_allocated(*source);
}

static rh_status visit_job(rh_invocation *cli, rh_arena *arena, const rh_profile_job *job,
                           const char *source, rh_profile_visitor *visit, const void *state) {
  uint32_t gpus_per_node = 0;
  rh_profile_import import;
  RH_TRY(rh_option_between(cli, RH_OPT_GPUS_PER_NODE, 1, RH_MAX_DEVICES, &gpus_per_node));
  if (job->folder)
    RH_TRY(rh_arena_keep(&cli->arena, job->folder, &source));
  rh_progress_show("importing %s", source);
  const rh_status status = rh_profile_analyse(arena, job, gpus_per_node, &import);
  return rh_failed(status) ? RH_PREFIX(status, "%s: ", source) : visit(state, source, &import);
}

// Those of one folder or, with NULL, those that were named.
static rh_status visit_files(const rh_claims *claims, const rh_claim *first, rh_arena *arena,
                             rh_profile_visitor *visit, const void *state) {
  rh_profile_loader loader = {{arena}};
  rh_profile_jobs jobs = {0};
  const char *source;
  size_t count = 0;
  for (const rh_claim *claim = first; claim < claims->files.items + claims->files.count; claim++) {
    if (folder_of(claim) != folder_of(first))
      continue;
    rh_progress_show("reading %s", claim->path);
    RH_TRY(rh_profile_load(&loader, &(rh_source){claim->path, claim->kept.text, claim->kept.size}));
    count++;
  }
  RH_TRY(source_of(&claims->cli->arena, first, count, &source));
  RH_TRY(rh_profile_sort_jobs(&loader, &jobs));
  if (!jobs.count)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: there is no profiler trace here", source);
  for (size_t i = 0; i < jobs.count; i++)
    rh_invocation_report(claims->cli,
                         visit_job(claims->cli, arena, jobs.items[i], source, visit, state));
  return RH_OK;
}

rh_status rh_each_profile(const rh_claims *claims, rh_profile_visitor *visit, const void *state) {
  rh_map seen = {0};
  for (size_t i = 0; i < claims->files.count; i++) {
    rh_claim *claim = &claims->files.items[i];
    if (rh_map_get(&seen, rh_key_of(folder_of(claim), 0)))
      continue;
    RH_TRY(rh_map_put(&seen, &claims->cli->arena, rh_key_of(folder_of(claim), 0), claim));
    rh_arena arena = {0};
    rh_invocation_report(claims->cli, visit_files(claims, claim, &arena, visit, state));
    rh_arena_free(&arena);
  }
  return RH_OK;
}

// What recording a run holds for a while.
typedef struct recording {
  rh_scenario *scenario;
  rh_context *context;
  rh_result *result;
  json_t *facts;
} recording;

static json_t *text_or_null(const char *text) {
  return *text ? rh_json_string(text) : NULL;
}

// The run's ops are those of its scenario's thunks, which is what lets `compare` pair them.
static rh_status record(rh_invocation *cli, const char *source, const rh_profile_import *import,
                        recording *r, rh_uuid *id) {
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
  r->facts = json_pack("{s:{s:o*}, s:{s:o*, s:i}}", "versions", "nccl",
                       text_or_null(import->profile.traced.items[0]->nccl_version), "hardware",
                       "gpu", text_or_null(import->machine.gpu), "nodes",
                       (int)((imported->devices + per_node - 1) / per_node));
  RH_TRY(rh_allocated(r->facts));
  const rh_run_record run = {.scenario = rh_scenario_name(r->scenario),
                             .path = source,
                             .source = imported->scenario,
                             .source_size = size,
                             .tag = rh_option_value(cli, RH_OPT_TAG),
                             .backend = RH_PROFILER_BACKEND,
                             .facts = r->facts,
                             .keeps_all = true,
                             .job = job,
                             .result = r->result,
                             .profile = &(rh_profile_record){
                                 imported->notes.items, imported->notes.count, &import->measured}};
  RH_TRY(rh_invocation_open_store(cli, RH_STORE_WRITE));
  return rh_profile_record_run(&cli->store, &run, id);
}

// The delivery outlasts the import's own memory.
static rh_status keep_imported(rh_arena *arena, const rh_imported *imported, rh_imported *kept) {
  *kept = (rh_imported){.devices = imported->devices};
  RH_TRY(rh_arena_keep(arena, imported->scenario, &kept->scenario));
  for (size_t i = 0; i < imported->collectives.count; i++)
    RH_TRY(RH_PUSH(arena, kept->collectives, imported->collectives.items[i]));
  for (size_t i = 0; i < imported->notes.count; i++) {
    const char *note;
    RH_TRY(rh_arena_keep(arena, imported->notes.items[i], &note));
    RH_TRY(RH_PUSH(arena, kept->notes, note));
  }
  return RH_OK;
}

static rh_status import_job(const void *state, const char *source, rh_profile_import *import) {
  const rh_claims *claims = state;
  rh_arena *arena = &claims->cli->arena;
  const char *name = rh_job_name_of(arena, source);
  recording r = {0};
  rh_imported kept;
  rh_uuid id;
  RH_TRY(rh_allocated(name));
  RH_TRY(rh_profile_make_scenario(import, name));
  const rh_status status = record(claims->cli, source, import, &r, &id);
  json_decref(r.facts);
  rh_result_destroy(r.result);
  rh_context_destroy(r.context);
  rh_scenario_destroy(r.scenario);
  RH_TRY(status);
  RH_TRY(keep_imported(arena, &import->imported, &kept));
  json_t *details =
      json_pack("{s:s, s:f, s:f, s:I, s:I, s:s}", "run", id.text, "time_us",
                (double)import->profile.time / 1000, "replay_us", (double)import->replayed / 1000,
                "files", (json_int_t)import->profile.traced.count, "steps",
                (json_int_t)import->measured.steps.count, "machine", import->machine.preset);
  RH_TRY(rh_allocated(details));
  return rh_claims_deliver(claims, source, &kept, details);
}

rh_status rh_import_profiles(const rh_claims *claims) {
  return rh_each_profile(claims, import_job, claims);
}
