#include <stdlib.h>

#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/options/export_flags.h"
#include "cli/print/breakdown.h"
#include "cli/print/profile.h"
#include "cli/print/run.h"
#include "cli/print/run_list.h"
#include "cli/print/table.h"
#include "store/read_runs.h"
#include "store/record.h"

enum {
  SHOWN_THUNKS = 40
};

static double total_time(const json_t *thunk) {
  return rh_row_number(thunk, "calls") * rh_row_number(thunk, "mean_us");
}

static int compare_longest_first(const void *a, const void *b) {
  return RH_ORDER(*(const double *)b, *(const double *)a);
}

// Chooses the thunks that took longest in all, in the scenario's order.
static rh_status choose_thunks(const json_t *thunks, json_t *chosen) {
  const size_t count = json_array_size(thunks);
  double *times = calloc(count, sizeof *times);
  if (!times)
    return RH_OUT_OF_MEMORY;
  for (size_t i = 0; i < count; i++)
    times[i] = total_time(json_array_get(thunks, i));
  qsort(times, count, sizeof *times, compare_longest_first);
  const double least = times[RH_MIN_OF(count, SHOWN_THUNKS) - 1];
  size_t ties = 0;
  for (size_t i = 0; i < RH_MIN_OF(count, SHOWN_THUNKS); i++)
    ties += times[i] == least;
  free(times);
  for (size_t i = 0; i < count; i++) {
    json_t *thunk = json_array_get(thunks, i);
    const bool takes_tie = total_time(thunk) == least && ties > 0;
    ties -= takes_tie;
    if (takes_tie || total_time(thunk) > least)
      RH_TRY(rh_json_append(chosen, json_incref(thunk)));
  }
  return RH_OK;
}

static rh_status print_thunks(const json_t *thunks) {
  static const char *const columns[] = {"line",       "source", "kind",       "name",
                                        "clique",     "calls",  "mean_bytes", "mean_us",
                                        "waiting_us", "max_us", "algorithm",  NULL};
  const size_t count = json_array_size(thunks);
  if (!count)
    return RH_OK;
  json_t *chosen = json_array();
  rh_status status = choose_thunks(thunks, chosen);
  rh_print("\nthunks:\n");
  if (!rh_failed(status))
    status = rh_print_rows("  ", chosen, columns);
  json_decref(chosen);
  if (count > SHOWN_THUNKS)
    rh_print("  and %zu more that took less time; --json gives them all\n", count - SHOWN_THUNKS);
  return status;
}

static rh_status print_run(const json_t *run) {
  static const char *const buffer_columns[] = {"name", "type", "count",           "variants",
                                               "min",  "max",  "on_first_device", NULL};
  const char *machine = rh_row_text(json_object_get(run, "machine"), "name");
  const json_t *buffers = json_object_get(run, "buffers");
  const json_t *warnings = json_object_get(run, "warnings");
  const bool is_diagnosis = rh_row_is(run, "backend", RH_DIAGNOSIS_BACKEND);
  if (is_diagnosis)
    rh_print_diagnosis(run);
  else if (rh_row_text(run, "verdict"))
    rh_print_search(run, true);
  else
    rh_print_run(run, true);
  for (size_t i = 0; i < json_array_size(warnings); i++)
    rh_print_findings(json_array_get(warnings, i), "warning: ");
  rh_print("\nrun %s, recorded %s\n", rh_row_text(run, "run"), rh_row_text(run, "recorded_at"));
  rh_print("devices %lld", rh_row_integer(run, "devices"));
  if (!is_diagnosis)
    rh_print(", seed %lld, set-up %s", rh_row_integer(run, "seed"),
             rh_format_time(1000 * rh_row_number(run, "setup_us")).text);
  if (machine)
    rh_print(", machine %s", machine);
  if (rh_row_text(run, "path"))
    rh_print(", path %s", rh_row_text(run, "path"));
  rh_print_options(run, rh_print);
  if (rh_row_text(run, "commit"))
    rh_print(", commit %s", rh_format_commit(run).text);
  if (rh_row_text(run, "tag"))
    rh_print(", tag%s %s", rh_plural(json_array_size(json_object_get(run, "tags"))),
             rh_format_tags(run).text);
  rh_print("\n");
  RH_TRY(rh_print_profile(run));
  RH_TRY(rh_print_breakdown(run));
  RH_TRY(print_thunks(json_object_get(run, "thunks")));
  if (json_array_size(buffers))
    rh_print("\nbuffers:\n");
  return rh_print_rows("  ", buffers, buffer_columns);
}

static rh_status show_run(rh_exports *exports, const char *id) {
  const rh_invocation *cli = exports->cli;
  json_t *run = NULL;
  RH_TRY(rh_exports_add_run(exports, id));
  rh_status status = rh_run_describe(&cli->store, id, &run);
  if (!rh_failed(status))
    status = rh_run_add_detail(&cli->store, run);
  if (!rh_failed(status) && cli->is_json)
    status = rh_run_add_long_lists(&cli->store, run);
  if (!rh_failed(status) && cli->is_json)
    rh_print_json(run);
  else if (!rh_failed(status))
    status = print_run(run);
  json_decref(run);
  return status;
}

static rh_status show(rh_invocation *cli) {
  json_t *runs;
  rh_exports exports;
  RH_TRY(rh_invocation_open_store(cli, RH_STORE_READ));
  RH_TRY(rh_exports_open(&exports, cli, NULL));
  RH_TRY(rh_runs_select(&cli->store, cli->operands.count ? cli->operands.items[0] : NULL, &runs,
                        NULL));
  for (size_t i = 0; i < json_array_size(runs); i++) {
    if (i && !cli->is_json)
      rh_print("\n");
    rh_invocation_report(cli, show_run(&exports, rh_row_text(json_array_get(runs, i), "run")));
  }
  json_decref(runs);
  rh_exports_close(&exports, RH_OK);
  return RH_OK;
}

static const rh_option options[] = {RH_TRACE_OPTION, {0}};

const rh_command rh_show_command = {
    .name = "show",
    .operands = "[RUN]",
    .most_operands = 1,
    .summary = "Shows a run, by id, tag or backend; with none, the latest",
    .example = "sim --trace sim.json",
    .options = options,
    .run = show,
};
