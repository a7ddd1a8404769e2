#include <stdlib.h>

#include "cli/commands/commands.h"
#include "cli/options/export_flags.h"
#include "cli/print/comparison.h"
#include "cli/print/run.h"
#include "cli/print/sweep_comparison.h"
#include "cli/print/verdict_table.h"
#include "compare/selections.h"

// What is kept of the pairs for the summary at the end.
typedef struct summary {
  rh_invocation *cli;
  rh_exports exports;
  json_t *compared;    // the comparisons of two runs
  json_t *sweep_rows;  // those of them that are shown in tables
  json_t *unpaired[2]; // each side's passed measurements that have no partner
  RH_VECTOR(rh_check) causes;
  bool has_one_pair; // which is detailed whether or not it changed
} summary;

static rh_status read_options(rh_invocation *cli, rh_compare_options *options) {
  const char *text = rh_option_value(cli, RH_OPT_FAIL_SLOWER);
  char *end = NULL;
  const double most_slower = text ? strtod(text, &end) : 0;
  *options = (rh_compare_options){.selectors = {cli->operands.items[0], cli->operands.items[1]},
                                  .limits_time = text,
                                  .most_slower = most_slower,
                                  .allows_unpaired = rh_option_value(cli, RH_OPT_ALLOW_UNPAIRED),
                                  .listener = rh_invocation_listener(cli)};
  if (text && (end == text || !(most_slower >= 0) || (*end && strcmp(end, "%") != 0)))
    return RH_FAIL(RH_INVALID_ARGUMENT, "--fail-slower %s: give a percentage, such as 5", text);
  return RH_OK;
}

static rh_status print_subject(const void *comparison) {
  return rh_print_comparison(comparison, true);
}

static rh_status print_unpaired_subject(const void *comparison) {
  rh_print_unpaired(comparison, rh_print);
  return RH_OK;
}

// The check that decided a pair goes to the exit status, the summary and JUnit.
static rh_status note_cause(summary *s, const rh_pair_detail *detail,
                            rh_status (*print)(const void *comparison)) {
  const rh_check cause = detail->cause;
  const char *scenario = detail->pair.scenario, *path = rh_row_text(detail->run, "path");
  const rh_short_string parameters = rh_format_run_parameters(detail->run);
  const rh_short_string name = rh_format("%s%s%s on %s", scenario, *parameters.text ? " " : "",
                                         parameters.text, rh_row_text(detail->run, "backend"));
  const rh_short_string message = rh_format("%s: %s", cause.subject, cause.detail);
  RH_TRY(RH_PUSH(&s->cli->arena, s->causes, cause));
  RH_TRY(rh_exports_begin_case(&s->exports, path ? path : scenario, scenario, name.text));
  if (cause.verdict == RH_NOT_CHECKED)
    return rh_exports_skip_case(&s->exports, cause.detail);
  rh_invocation_note(s->cli, rh_exit_of_verdict(cause.verdict));
  RH_TRY(rh_exports_end_case(&s->exports, rh_exit_of_verdict(cause.verdict), message.text, print,
                             detail->comparison));
  return rh_exports_skip_unchecked(&s->exports, json_object_get(detail->comparison, "checks"));
}

static rh_status print_pair(summary *s, const rh_pair_detail *detail) {
  RH_TRY(rh_json_append(s->compared, json_incref(detail->comparison)));
  RH_TRY(note_cause(s, detail, print_subject));
  if (s->cli->is_json)
    rh_print_json(detail->comparison);
  if (detail->is_row_of_sweep)
    return rh_json_append(s->sweep_rows, json_incref(detail->comparison));
  if (s->cli->is_json || !(s->has_one_pair || rh_has_changed(detail->comparison)))
    return RH_OK;
  rh_print("\n");
  return print_subject(detail->comparison);
}

static rh_status print_unpaired(summary *s, const rh_pair_detail *detail) {
  if (detail->is_row_of_sweep && rh_conclusion_of(detail->run) == RH_PASSED)
    RH_TRY(rh_json_append(s->unpaired[!detail->pair.runs[0]],
                          json_incref(json_object_get(detail->comparison, "run"))));
  else
    rh_print_unpaired(detail->comparison, rh_print_error);
  return note_cause(s, detail, print_unpaired_subject);
}

static rh_status print_comparison(summary *s, const rh_comparison *comparison) {
  s->has_one_pair = comparison->pair_count == 1;
  if (!s->cli->is_json)
    RH_TRY(rh_print_verdict_table(comparison));
  for (size_t i = 0; i < comparison->pair_count; i++) {
    const rh_compared_pair *pair = comparison->pairs[i];
    rh_invocation_report(s->cli, (pair->runs[0] && pair->runs[1] ? print_pair : print_unpaired)(
                                     s, rh_pair_detail_of(pair)));
  }
  for (size_t side = 0; side < 2; side++)
    RH_TRY(rh_print_unpaired_sizes(s->unpaired[side], s->cli->operands.items[!side]));
  if (s->cli->is_json)
    return rh_print_ratios(s->sweep_rows, "rehearse: ", rh_print_error);
  size_t sweeps;
  RH_TRY(rh_print_compared_sweeps(s->sweep_rows, &sweeps));
  if (s->causes.count > 1)
    rh_print("\n");
  if (sweeps != 1 || json_array_size(s->sweep_rows) != json_array_size(s->compared))
    RH_TRY(rh_print_ratios(s->compared, "In all, ", rh_print));
  // A pair that could not be read has been reported, and leaves no verdict on the whole.
  if (json_array_size(s->compared) && (sweeps || s->causes.count > 1) && !s->cli->failures.count)
    rh_print_comparisons(s->causes.items, s->causes.count);
  return RH_OK;
}

static rh_status compare_and_print(summary *s, const rh_compare_options *options) {
  rh_comparison *comparison;
  RH_TRY(rh_invocation_open_store(s->cli, RH_STORE_READ));
  const rh_status status = rh_compare(&s->cli->store, options, &comparison);
  if (comparison)
    rh_invocation_report(s->cli, print_comparison(s, comparison));
  rh_comparison_destroy(comparison);
  return status;
}

static rh_status compare(rh_invocation *cli) {
  summary s = {.cli = cli};
  rh_compare_options options;
  RH_TRY(read_options(cli, &options));
  RH_TRY(rh_exports_open(&s.exports, cli, NULL));
  json_t *lists = json_pack("[[], [], [], []]");
  RH_TRY(rh_allocated(lists));
  s.compared = json_array_get(lists, 0);
  s.sweep_rows = json_array_get(lists, 1);
  for (size_t side = 0; side < 2; side++)
    s.unpaired[side] = json_array_get(lists, 2 + side);
  rh_exports_close(&s.exports, compare_and_print(&s, &options));
  json_decref(lists);
  return RH_OK;
}

static const rh_option options[] = {
    {RH_OPT_FAIL_SLOWER, "PCT", "exit 1 if B takes over PCT percent longer than A"},
    {RH_OPT_ALLOW_UNPAIRED, NULL, "a passed run that only one side has leaves the verdict alone"},
    RH_JUNIT_OPTION,
    {0}};

const rh_command rh_compare_command = {
    .name = "compare",
    .operands = "A B",
    .fewest_operands = 2,
    .most_operands = 2,
    .summary = "Compares outcomes, values and times; A and B are run ids, tags or backends",
    .example = "mock sim",
    .options = options,
    .run = compare,
};
