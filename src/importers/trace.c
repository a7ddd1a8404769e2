#include "importers/trace.h"

#include "base/paths.h"
#include "diagnose/message.h"
#include "import/trace_files/load.h"
#include "store/json.h"

typedef struct job {
  const char *source;
  RH_VECTOR(rh_trace_file) files;
  bool is_mixed;
} job;

typedef RH_VECTOR(job *) job_list;

static bool is_nccl_log(const rh_source *source) {
  return rh_log_recognise(source, false);
}

// A collective counts once for all its ranks, and each send and each receive once.
static rh_status count_calls(const rh_trace *trace, rh_imported *imported) {
  for (size_t i = 0; i < trace->matches.count; i++) {
    const rh_trace_match *match = trace->matches.items[i];
    const bool is_message = rh_event_is_message(match->calls);
    for (const rh_trace_event *call = match->calls; call;
         call = is_message ? call->next_in_match : NULL) {
      const rh_call_signature *signature = is_message ? call->signature : match->usual;
      RH_TRY(rh_imported_count(trace->arena, imported, signature->kind, signature->variant,
                               rh_call_name(signature)));
    }
  }
  return RH_OK;
}

static rh_status import_job(const rh_import_batch *batch, job *j) {
  rh_trace trace;
  rh_diagnosis d;
  rh_diagnosis_message message;
  rh_reporter_notify(&batch->state->reporter, RH_NOTICE_PROGRESS, "importing %s", j->source);
  const rh_status status =
      rh_trace_load(&batch->state->arena, j->files.items, j->files.count, &trace);
  j->is_mixed = trace.is_mixed;
  if (status.code == RH_NOT_FOUND && trace.unreadable.count) {
    rh_status_free(status);
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s", trace.unreadable.items[0]);
  }
  RH_TRY(status);
  if (trace.is_mixed)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: these logs are of several jobs", j->source);
  if (trace.matches.count == 0)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%s: there are no calls that can be matched; next time set %s", j->source,
                   trace.source->setting);
  RH_TRY(rh_diagnose(&trace, &d));
  RH_TRY(rh_diagnosis_message_write(&d, &message));
  if (d.is_reproducible)
    RH_TRY(rh_trace_note(&trace, "the last calls cannot end; 'rehearse diagnose' says why"));
  rh_imported imported = {.devices = trace.rank_count};
  RH_TRY(rh_diagnosis_write_scenario(&d, &imported.scenario));
  RH_TRY(count_calls(&trace, &imported));
  for (size_t i = 0; i < trace.unreadable.count; i++)
    RH_TRY(rh_trace_note(&trace, "unreadable: %s", trace.unreadable.items[i]));
  for (size_t i = 0; i < trace.notes.count; i++)
    RH_TRY(RH_PUSH(trace.arena, imported.notes, trace.notes.items[i]));
  return rh_import_add_job(
      batch, (rh_imported_job){j->source}, &imported,
      json_pack("{s:I, s:o}", "files", (json_int_t)trace.file_count, "unreadable",
                rh_json_strings(trace.unreadable.items, trace.unreadable.count)));
}

static rh_status add_file(rh_arena *arena, rh_map *by_key, job_list *jobs, const char *key,
                          const char *source, rh_trace_file file) {
  job *j;
  RH_TRY(RH_ENSURE(by_key, arena, rh_key_of_text(key), j));
  if (!j->source) {
    j->source = source;
    RH_TRY(RH_PUSH(arena, *jobs, j));
  }
  return RH_PUSH(arena, j->files, file);
}

// Takes each log, or each folder of dumps, as a job. `mixed` is the failure that led here.
static rh_status import_apart(const rh_import_batch *batch, const job *all, rh_status mixed) {
  rh_arena *arena = &batch->state->arena;
  rh_map by_folder = {0};
  job_list jobs = {0};
  rh_status status = RH_OK;
  for (size_t i = 0; !rh_failed(status) && i < all->files.count; i++) {
    const char *path = all->files.items[i].source.path;
    const char *folder = batch->importer == &rh_nccl_log_importer
                             ? path
                             : rh_arena_copy_text(arena, path, (size_t)rh_folder_length(path));
    status = folder ? add_file(arena, &by_folder, &jobs, folder, *folder ? folder : ".",
                               all->files.items[i])
                    : RH_OUT_OF_MEMORY;
  }
  if (!rh_failed(status) && jobs.count == 1)
    return mixed;
  rh_status_free(mixed);
  for (size_t i = 0; !rh_failed(status) && i < jobs.count; i++)
    rh_reporter_fail(&batch->state->reporter, import_job(batch, jobs.items[i]));
  return status;
}

// The files that are named make one job, and so does each folder, unless they prove to be several.
static rh_status import(const rh_import_batch *batch) {
  rh_map by_operand = {0};
  job_list jobs = {0};
  for (size_t i = 0; i < batch->files.count; i++) {
    const rh_input_file *input = &batch->files.items[i];
    rh_trace_file file = {input->kept, true};
    file.source.path = input->path;
    RH_TRY(add_file(&batch->state->arena, &by_operand, &jobs,
                    input->path == input->operand ? "" : input->operand, input->operand, file));
  }
  for (size_t i = 0; i < jobs.count; i++) {
    const rh_status status = import_job(batch, jobs.items[i]);
    rh_reporter_fail(&batch->state->reporter,
                     jobs.items[i]->is_mixed ? import_apart(batch, jobs.items[i], status) : status);
  }
  return RH_OK;
}

const rh_importer rh_flight_recorder_importer = {
    .kind = "flight-recorder",
    .description = "Flight Recorder dump",
    .makes_scenarios = true,
    .recognise = rh_dump_recognise,
    .import = import,
};

const rh_importer rh_nccl_log_importer = {
    .kind = "nccl-log",
    .description = "NCCL log",
    .makes_scenarios = true,
    .recognise = is_nccl_log,
    .import = import,
};
