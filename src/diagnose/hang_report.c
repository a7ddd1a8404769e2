// The public face of a diagnosis: from paths to a report.
#include <stdio.h>
#include <stdlib.h>

#include "base/paths.h"
#include "diagnose/message.h"
#include "import/find_files.h"
#include "import/trace_files/load.h"

typedef struct owned_report {
  rh_hang_report report; // first, so that the caller's pointer is this struct's
  rh_arena arena;
  rh_trace trace;
  rh_job_error error;
} owned_report;

// A database or a report may lie in the job's folder, and quotes the errors of earlier jobs.
static bool may_be_evidence(const char *path) {
  char start[512] = "";
  if (!rh_is_plain_file(path))
    return false;
  FILE *file = fopen(path, "rb");
  if (!file)
    return true;
  const size_t length = fread(start, 1, sizeof start - 1, file);
  fclose(file);
  return !length || (strcmp(start, "SQLite format 3") != 0 &&
                     !strstr(start, "<title>rehearse report</title>"));
}

static rh_status load(rh_arena *arena, const rh_diagnose_options *options, rh_trace *trace) {
  const rh_text_list named = options->paths;
  const rh_reporter reporter = {options->listener};
  RH_VECTOR(rh_trace_file) files = {0};
  for (size_t i = 0; i < named.count; i++) {
    const bool is_folder = rh_is_folder(named.items[i]);
    rh_paths paths = {0};
    RH_TRY(is_folder ? rh_find_files(arena, named.items[i], may_be_evidence, &reporter, &paths)
                     : RH_PUSH(arena, paths, named.items[i]));
    for (size_t p = 0; p < paths.count; p++)
      RH_TRY(RH_PUSH(arena, files, (rh_trace_file){{paths.items[p]}, !is_folder}));
  }
  if (named.count > 1 || strcmp(named.items[0], "-") != 0)
    rh_reporter_notify(&reporter, RH_NOTICE_PROGRESS, "diagnosing %zu file%s", files.count,
                       rh_plural(files.count));
  const rh_status status = rh_trace_load(arena, files.items, files.count, trace);
  if (status.code == RH_NOT_FOUND) {
    for (size_t i = 0; i < trace->unreadable.count; i++)
      rh_reporter_notify(&reporter, RH_NOTICE_SKIPPED, "%s", trace->unreadable.items[i]);
    return RH_PREFIX(status, "%s: ", named.count == 1 ? named.items[0] : "diagnose");
  }
  RH_TRY(status);
  // An earlier reproducer may lie among the files, and can be replaced.
  for (size_t i = 0; i < files.count; i++)
    if (files.items[i].is_used)
      RH_TRY(rh_check_input_is_not_output(files.items[i].source.path, options->output));
  return RH_OK;
}

// The sides of a tie are stuck, and are not shown to be at fault.
static rh_status list_culprits_as_waiting(rh_diagnosis *d) {
  for (size_t i = 0; i < d->culprits.count; i++)
    RH_TRY(RH_PUSH(d->trace->arena, d->waiting, d->culprits.items[i]));
  rh_device_set_sort(&d->waiting);
  d->culprits.count = 0;
  return RH_OK;
}

static rh_status diagnose(const rh_diagnose_options *options, owned_report *owned) {
  rh_trace *trace = &owned->trace;
  rh_diagnosis d;
  rh_diagnosis_message message;
  RH_TRY(load(&owned->arena, options, trace));
  RH_TRY(rh_diagnose_job(trace, &d));
  trace = d.trace;
  RH_TRY(rh_diagnosis_message_write(&d, &message));
  if (rh_is_tied_hang(&d))
    RH_TRY(list_culprits_as_waiting(&d));
  const char *scenario = NULL;
  if (options->wants_scenario && trace->matches.count)
    RH_TRY(d.is_reproducible ? rh_diagnosis_write_reproducer(&d, &scenario)
                             : rh_diagnosis_write_scenario(&d, &scenario));
  // The only matches may have been of calls under way, which the scenario leaves out.
  if (!trace->matches.count)
    scenario = NULL;
  owned->report = (rh_hang_report){.verdict = d.verdict,
                                   .cause = d.cause,
                                   .doubt = d.doubt,
                                   .message = message.message,
                                   .source = message.source,
                                   .culprits = {d.culprits.items, d.culprits.count},
                                   .waiting = {d.waiting.items, d.waiting.count},
                                   .missing = {d.missing.items, d.missing.count},
                                   .unfinished = {d.unfinished.items, d.unfinished.count},
                                   .hosts = {message.hosts.items, message.hosts.count},
                                   .advice = {message.advice.items, message.advice.count},
                                   .notes = {trace->notes.items, trace->notes.count},
                                   .unreadable = {trace->unreadable.items, trace->unreadable.count},
                                   .scenario = scenario,
                                   .line = d.line,
                                   .is_reproducer = scenario && d.is_reproducible,
                                   .kind = trace->source->id,
                                   .kind_name = trace->source->name,
                                   .file_count = trace->file_count,
                                   .rank_count = trace->rank_count,
                                   .waits = message.graph.items,
                                   .wait_count = message.graph.count};
  if (d.cause != RH_CAUSE_ERROR)
    return RH_OK;
  const rh_fact *first = d.reported;
  owned->error = (rh_job_error){first->error,
                                first->text ? first->text : "",
                                first->rank == RH_NONE ? -1 : (int32_t)first->rank,
                                first->host || first->rank >= trace->rank_count
                                    ? first->host
                                    : trace->ranks[first->rank].host,
                                first->path,
                                first->line};
  owned->report.error = &owned->error;
  return RH_OK;
}

rh_status rh_diagnose_files(const rh_diagnose_options *options, rh_hang_report **report) {
  *report = NULL;
  if (!options->paths.count)
    return RH_FAIL(RH_INVALID_ARGUMENT, "a diagnosis needs at least one path");
  owned_report *owned = calloc(1, sizeof *owned);
  RH_TRY(rh_allocated(owned));
  const rh_status status = diagnose(options, owned);
  if (rh_failed(status))
    rh_hang_report_destroy(&owned->report);
  else
    *report = &owned->report;
  return status;
}

void rh_hang_report_destroy(rh_hang_report *report) {
  owned_report *owned = (owned_report *)report;
  if (owned)
    rh_arena_free(&owned->arena);
  free(owned);
}
