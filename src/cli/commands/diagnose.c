// Says from NCCL's logs or PyTorch's dumps why a job hung.
#include <string.h>

#include "base/atomic_write.h"
#include "base/paths.h"
#include "cli/commands/commands.h"
#include "cli/import/trace.h"
#include "cli/options/input_paths.h"
#include "cli/options/output_paths.h"
#include "cli/print/output.h"
#include "cli/print/progress.h"
#include "diagnose/message.h"
#include "import/trace_files/load.h"

enum {
  MOST_UNREADABLE_SHOWN = 3
};

static const struct {
  const char *name;
  const char *title;
  rh_exit exit;
  rh_style style;
} verdicts[] = {
    [RH_TRACE_HEALTHY] = {"healthy", "HEALTHY", RH_EXIT_AS_EXPECTED, RH_GOOD},
    [RH_TRACE_HANG] = {"hang", "HANG", RH_EXIT_UNEXPECTED, RH_BAD},
    [RH_TRACE_INCONCLUSIVE] = {"inconclusive", "INCONCLUSIVE", RH_EXIT_INCONCLUSIVE, RH_DOUBTFUL}};

static const struct {
  const char *name;
  const char *finding;
} causes[] = {[RH_CAUSE_ABSENT] = {"absent", "deadlock"},
              [RH_CAUSE_MISSING] = {"missing", "deadlock"},
              [RH_CAUSE_CYCLE] = {"cycle", "deadlock"},
              [RH_CAUSE_MISMATCH] = {"mismatch", "mismatch"},
              [RH_CAUSE_UNFINISHED] = {"unfinished", "unfinished"}};

static rh_status load(rh_invocation *cli, rh_trace *trace) {
  RH_VECTOR(rh_trace_file) files = {0};
  for (size_t i = 0; i < cli->operands.count; i++) {
    const char *operand = cli->operands.items[i];
    const bool is_folder = rh_is_folder(operand);
    rh_words paths = {0};
    RH_TRY(is_folder ? rh_find_files(&cli->arena, operand, rh_is_plain_file, &paths)
                     : RH_PUSH(&cli->arena, paths, operand));
    for (size_t p = 0; p < paths.count; p++)
      RH_TRY(RH_PUSH(&cli->arena, files, (rh_trace_file){{paths.items[p]}, !is_folder}));
  }
  if (cli->operands.count > 1 || strcmp(cli->operands.items[0], "-") != 0)
    rh_progress_show("diagnosing %zu file%s", files.count, rh_plural(files.count));
  const rh_status status = rh_trace_load(&cli->arena, files.items, files.count, trace);
  if (status.code != RH_NOT_FOUND) {
    RH_TRY(status);
    // An earlier reproducer may lie among the inputs.
    for (size_t i = 0; i < files.count; i++)
      if (files.items[i].is_used)
        RH_TRY(rh_spare_input(cli, files.items[i].source.path));
    return RH_OK;
  }
  for (size_t i = 0; i < trace->unreadable.count; i++)
    rh_print_error("rehearse: %s\n", trace->unreadable.items[i]);
  return RH_PREFIX(status, "%s: ", cli->operands.count == 1 ? cli->operands.items[0] : "diagnose");
}

static json_t *json_of_ranks(const rh_device_set *ranks) {
  json_t *array = json_array();
  for (size_t i = 0; i < ranks->count; i++)
    json_array_append_new(array, json_integer(ranks->items[i].value));
  return array;
}

static rh_status print_json(const rh_diagnosis *d, const rh_diagnosis_message *account,
                            const char *output) {
  const rh_trace *trace = d->trace;
  rh_device_set involved = {0};
  for (uint32_t i = 0; i < trace->rank_count; i++)
    if (rh_ranks_have(&d->culprits, i) || rh_ranks_have(&d->waiting, i))
      RH_TRY(RH_PUSH(trace->arena, involved, (rh_device_id){(int32_t)i}));
  json_t *findings =
      d->cause == RH_CAUSE_NONE
          ? json_array()
          : json_pack("[{s:s, s:o, s:o, s:o?, s:o?, s:o}]", "kind", causes[d->cause].finding,
                      "devices", json_of_ranks(&involved), "culprits", json_of_ranks(&d->culprits),
                      "line", d->line ? json_integer(d->line) : NULL, "source",
                      rh_json_string(account->source), "message", rh_json_string(account->message));
  json_t *report = json_pack(
      "{s:s, s:o, s:o, s:s?, s:s?, s:o, s:s, s:i, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o?}",
      "verdict", verdicts[d->verdict].name, "culprits", json_of_ranks(&d->culprits), "findings",
      findings, "cause", causes[d->cause].name, "doubt", d->doubt, "message",
      rh_json_string(account->message), "kind", trace->source->id, "devices",
      (int)trace->rank_count, "hosts", rh_json_strings(account->hosts.items, account->hosts.count),
      "waiting", json_of_ranks(&d->waiting), "unfinished", json_of_ranks(&d->unfinished), "missing",
      json_of_ranks(&d->missing), "unreadable",
      rh_json_strings(trace->unreadable.items, trace->unreadable.count), "notes",
      rh_json_strings(trace->notes.items, trace->notes.count), "advice",
      rh_json_strings(account->advice.items, account->advice.count), "output",
      rh_json_string(output));
  RH_TRY(rh_allocated(report));
  rh_print_json(report);
  json_decref(report);
  return RH_OK;
}

static void print_screen(const rh_diagnosis *d, const rh_diagnosis_message *account) {
  const rh_trace *trace = d->trace;
  rh_print_styled(verdicts[d->verdict].style, verdicts[d->verdict].title);
  rh_print("  ");
  if (d->doubt)
    rh_print("%s\n  as far as it goes: ", d->doubt);
  rh_print_message(rh_print, account->message);
  for (size_t i = 0; i < account->advice.count; i++)
    rh_print("  next: %s\n", account->advice.items[i]);
  rh_print("Read %zu %s%s, of a job of %u rank%s.\n", trace->file_count, trace->source->name,
           rh_plural(trace->file_count), trace->rank_count, rh_plural(trace->rank_count));
  for (size_t i = 0; i < trace->notes.count; i++)
    rh_print("  note: %s\n", trace->notes.items[i]);
  for (size_t i = 0; i < RH_MIN_OF(trace->unreadable.count, MOST_UNREADABLE_SHOWN); i++)
    rh_print("  unreadable: %s\n", trace->unreadable.items[i]);
  if (trace->unreadable.count > MOST_UNREADABLE_SHOWN)
    rh_print("  and %zu more unreadable; --json lists all\n",
             trace->unreadable.count - MOST_UNREADABLE_SHOWN);
}

static rh_status diagnose(rh_invocation *cli) {
  const char *output = rh_option_value(cli, RH_OPT_OUTPUT);
  rh_trace trace;
  rh_diagnosis d;
  rh_diagnosis_message account;
  if (output && strcmp(output, "-") == 0)
    return RH_FAIL(RH_INVALID_ARGUMENT, "-o -: the diagnosis takes standard output; name a file");
  RH_TRY(load(cli, &trace));
  RH_TRY(rh_diagnose(&trace, &d));
  RH_TRY(rh_diagnosis_message_write(&d, &account));
  const char *scenario = NULL;
  if (output)
    RH_TRY(d.is_reproducible ? rh_diagnosis_write_reproducer(&d, &scenario)
                             : rh_diagnosis_write_scenario(&d, &scenario));
  if (!trace.matches.count)
    scenario = NULL;
  const rh_status written = output && scenario ? rh_replace_file(output, scenario) : RH_OK;
  const bool is_written = output && scenario && !rh_failed(written);
  rh_invocation_note(cli, verdicts[d.verdict].exit);
  if (cli->is_json)
    rh_invocation_report(cli, print_json(&d, &account, is_written ? output : NULL));
  else
    print_screen(&d, &account);
  if (is_written && !cli->is_json)
    rh_print(d.is_reproducible
                 ? "Wrote %s; 'rehearse run' shows it failing in the same way.\n"
                 : "Wrote %s, with the job's calls. No fault lies in those to reproduce.\n",
             output);
  if (output && !scenario)
    rh_print_error("rehearse: nothing was written to %s, since no calls could be matched\n",
                   output);
  return written;
}

static const rh_option options[] = {
    {RH_OPT_OUTPUT, "SCENARIO", "write a reproducer, for 'rehearse run'", 'o'},
    {0},
};

const rh_command rh_diagnose_command = {
    .name = "diagnose",
    .operands = "PATH...",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "Says from NCCL's logs or PyTorch's Flight Recorder dumps why a job hung",
    .example = "dumps/ -o reproducer.yaml",
    .options = options,
    .run = diagnose,
};
