#include "cli/commands/commands.h"
#include "cli/print/run.h"
#include "cli/print/table.h"
#include "store/read_runs.h"

// Cuts a run down to what a table can show.
static rh_status abbreviate(json_t *run) {
  RH_TRY(rh_json_set(run, "run", json_sprintf("%.*s", RH_SHORT_ID, rh_row_text(run, "run"))));
  RH_TRY(rh_json_set(run, "passed",
                     json_string(json_is_true(json_object_get(run, "passed")) ? "yes" : "no")));
  RH_TRY(rh_json_set(run, "recorded_at", json_sprintf("%.19sZ", rh_row_text(run, "recorded_at"))));
  return rh_json_set(run, "parameters", rh_json_string(rh_format_run_parameters(run).text));
}

static rh_status print_runs(const rh_invocation *cli, const json_t *runs) {
  static const char *const keys[] = {"run",     "recorded_at", "tag",        "scenario",
                                     "backend", "outcome",     "verdict",    "passed",
                                     "time_us", "clock",       "parameters", NULL};
  for (size_t i = 0; i < json_array_size(runs); i++) {
    if (cli->is_json)
      rh_print_json(json_array_get(runs, i));
    else
      RH_TRY(abbreviate(json_array_get(runs, i)));
  }
  return cli->is_json ? RH_OK : rh_print_rows("", runs, keys);
}

static rh_status list_runs(rh_invocation *cli) {
  int64_t most = INT64_MAX;
  json_t *runs = NULL;
  RH_TRY(rh_option_whole(cli, RH_OPT_LAST, 1, &most));
  RH_TRY(rh_invocation_open_store(cli, RH_STORE_READ));
  rh_status status = rh_runs_list(&cli->store, most, &runs);
  if (!rh_failed(status))
    status = print_runs(cli, runs);
  json_decref(runs);
  return status;
}

static const rh_option options[] = {{RH_OPT_LAST, "N", "only the latest N"}, {0}};

const rh_command rh_runs_command = {
    .name = "runs",
    .operands = "",
    .summary = "Lists the recorded runs, oldest first",
    .example = "--last 10",
    .options = options,
    .run = list_runs,
};
