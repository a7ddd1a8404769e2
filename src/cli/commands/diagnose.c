// Says from a job's output, NCCL's logs or PyTorch's dumps why it hung or failed.
#include "rehearse/tools/diagnose.h"
#include "base/atomic_write.h"
#include "base/device_ranges.h"
#include "cli/commands/commands.h"
#include "cli/print/run.h"
#include "record/diagnosis.h"

enum {
  MOST_UNREADABLE_SHOWN = 3
};

static const struct {
  const char *title;
  rh_exit exit;
  rh_style style;
} verdicts[] = {[RH_TRACE_HEALTHY] = {"HEALTHY", RH_EXIT_AS_EXPECTED, RH_GOOD},
                [RH_TRACE_HANG] = {"HANG", RH_EXIT_UNEXPECTED, RH_BAD},
                [RH_TRACE_FAILED] = {"FAILED", RH_EXIT_UNEXPECTED, RH_BAD},
                [RH_TRACE_INCONCLUSIVE] = {"INCONCLUSIVE", RH_EXIT_INCONCLUSIVE, RH_DOUBTFUL}};

static const struct {
  const char *name;
  const char *finding;
} causes[] = {[RH_CAUSE_ABSENT] = {"absent", "deadlock"},
              [RH_CAUSE_MISSING] = {"missing", "deadlock"},
              [RH_CAUSE_CYCLE] = {"cycle", "deadlock"},
              [RH_CAUSE_MISMATCH] = {"mismatch", "mismatch"},
              [RH_CAUSE_UNFINISHED] = {"unfinished", "unfinished"},
              [RH_CAUSE_ERROR] = {"error", "error"}};

static json_t *json_of_error(const rh_job_error *error) {
  static const char *const kinds[] = {[RH_ERROR_OTHER] = "other",
                                      [RH_ERROR_NETWORK] = "network",
                                      [RH_ERROR_GPU] = "gpu",
                                      [RH_ERROR_KERNEL] = "kernel",
                                      [RH_ERROR_OUT_OF_MEMORY] = "out_of_memory",
                                      [RH_ERROR_DUPLICATE_GPU] = "duplicate_gpu",
                                      [RH_ERROR_USAGE] = "usage",
                                      [RH_ERROR_SYSTEM] = "system",
                                      [RH_ERROR_EXCEPTION] = "exception",
                                      [RH_ERROR_SIGNAL] = "signal"};
  if (!error)
    return NULL;
  return json_pack("{s:s, s:o, s:o?, s:o?, s:o?, s:o?}", "kind", kinds[error->kind], "text",
                   rh_json_string(error->text), "rank",
                   error->rank < 0 ? NULL : json_integer(error->rank), "host",
                   rh_json_string(error->host), "path", rh_json_string(error->path), "line",
                   error->line ? json_integer(error->line) : NULL);
}

static json_t *json_of_ranks(rh_rank_set ranks) {
  json_t *array = json_array();
  for (size_t i = 0; i < ranks.count; i++)
    json_array_append_new(array, json_integer(ranks.items[i].value));
  return array;
}

static json_t *json_of_texts(rh_text_list texts) {
  return rh_json_strings(texts.items, texts.count);
}

static rh_status print_json(rh_arena *arena, const rh_hang_report *report, const char *output,
                            const char *run) {
  rh_device_set involved = {0};
  for (size_t i = 0; i < report->culprits.count; i++)
    RH_TRY(RH_PUSH(arena, involved, report->culprits.items[i]));
  for (size_t i = 0; i < report->waiting.count; i++)
    RH_TRY(RH_PUSH(arena, involved, report->waiting.items[i]));
  rh_device_set_sort(&involved);
  json_t *findings =
      report->cause == RH_CAUSE_NONE
          ? json_array()
          : json_pack("[{s:s, s:o, s:o, s:o?, s:o?, s:o}]", "kind", causes[report->cause].finding,
                      "devices", json_of_ranks((rh_rank_set){involved.items, involved.count}),
                      "culprits", json_of_ranks(report->culprits), "line",
                      report->line ? json_integer(report->line) : NULL, "source",
                      rh_json_string(report->source), "message", rh_json_string(report->message));
  json_t *line = json_pack(
      "{s:s, s:o, s:o, s:s?, s:s?, s:o, s:s, s:i, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o?, s:o?, "
      "s:s?}",
      "verdict", rh_trace_verdict_name(report->verdict), "culprits",
      json_of_ranks(report->culprits), "findings", findings, "cause", causes[report->cause].name,
      "doubt", report->doubt, "message", rh_json_string(report->message), "kind", report->kind,
      "devices", (int)report->rank_count, "hosts", json_of_texts(report->hosts), "waiting",
      json_of_ranks(report->waiting), "unfinished", json_of_ranks(report->unfinished), "missing",
      json_of_ranks(report->missing), "unreadable", json_of_texts(report->unreadable), "notes",
      json_of_texts(report->notes), "advice", json_of_texts(report->advice), "output",
      rh_json_string(output), "error", json_of_error(report->error), "run", run);
  RH_TRY(rh_allocated(line));
  rh_print_json(line);
  json_decref(line);
  return RH_OK;
}

static void print_screen(const rh_hang_report *report, const char *output, const char *run) {
  rh_print_styled(verdicts[report->verdict].style, verdicts[report->verdict].title);
  rh_print("  ");
  if (report->doubt)
    rh_print("%s\n  as far as it goes: ", report->doubt);
  rh_print_message(rh_print, report->message);
  for (size_t i = 0; i < report->advice.count; i++)
    rh_print("  next: %s\n", report->advice.items[i]);
  rh_print("Read %zu %s%s", report->file_count, report->kind_name, rh_plural(report->file_count));
  if (report->rank_count)
    rh_print(", of a job of %u rank%s", report->rank_count, rh_plural(report->rank_count));
  rh_print(".\n");
  for (size_t i = 0; i < report->notes.count; i++)
    rh_print("  note: %s\n", report->notes.items[i]);
  for (size_t i = 0; i < RH_MIN_OF(report->unreadable.count, MOST_UNREADABLE_SHOWN); i++)
    rh_print("  unreadable: %s\n", report->unreadable.items[i]);
  if (report->unreadable.count > MOST_UNREADABLE_SHOWN)
    rh_print("  and %zu more unreadable; --json lists all\n",
             report->unreadable.count - MOST_UNREADABLE_SHOWN);
  if (run)
    rh_print("Recorded as run %.*s.\n", RH_SHORT_ID, run);
  if (output)
    rh_print(report->is_reproducer
                 ? "Wrote %s; 'rehearse run' shows it failing in the same way.\n"
                 : "Wrote %s, with the job's calls. No fault lies in those to reproduce.\n",
             output);
}

// The verdict stands even where nothing can be written, as in another user's folder.
static bool record(rh_invocation *cli, const rh_hang_report *report, rh_uuid *id) {
  rh_status status = rh_invocation_open_store(cli, RH_STORE_WRITE);
  if (!rh_failed(status))
    status = rh_record_diagnosis(&cli->store, report, cli->operands.items[0],
                                 rh_option_value(cli, RH_OPT_TAG), id);
  if (!rh_failed(status))
    return true;
  if (rh_status_reason(status) == RH_REASON_OUT_OF_MEMORY) {
    rh_invocation_report(cli, status);
    return false;
  }
  rh_print_error("rehearse: the verdict is not recorded: %s\n", rh_status_message(status));
  rh_status_free(status);
  return false;
}

static rh_status diagnose(rh_invocation *cli) {
  const char *output = rh_option_value(cli, RH_OPT_OUTPUT);
  const rh_diagnose_options options = {{cli->operands.items, cli->operands.count},
                                       output != NULL,
                                       output,
                                       rh_invocation_listener(cli)};
  rh_hang_report *report;
  if (output && strcmp(output, "-") == 0)
    return RH_FAIL(RH_INVALID_ARGUMENT, "-o -: the diagnosis takes standard output; name a file");
  RH_TRY(rh_diagnose_files(&options, &report));
  const rh_status status =
      output && report->scenario ? rh_replace_file(output, report->scenario) : RH_OK;
  const char *written = report->scenario && !rh_failed(status) ? output : NULL;
  rh_uuid id;
  const char *run = record(cli, report, &id) ? id.text : NULL;
  rh_invocation_note(cli, verdicts[report->verdict].exit);
  if (cli->is_json)
    rh_invocation_report(cli, print_json(&cli->arena, report, written, run));
  else
    print_screen(report, written, run);
  if (output && !report->scenario)
    rh_print_error("rehearse: nothing was written to %s, since no calls could be matched\n",
                   output);
  rh_hang_report_destroy(report);
  return status;
}

static const rh_option options[] = {
    {RH_OPT_OUTPUT, "SCENARIO", "write a reproducer, for 'rehearse run'", 'o'},
    RH_TAG_OPTION,
    {0},
};

const rh_command rh_diagnose_command = {
    .name = "diagnose",
    .operands = "PATH...",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "Says from a job's output, NCCL logs or PyTorch dumps why it hung or failed",
    .example = "dumps/ -o reproducer.yaml",
    .options = options,
    .run = diagnose,
};
