#include "cli/commands/commands.h"
#include "cli/options/run_filter.h"
#include "cli/print/run_list.h"

// Whole runs are large, so they are read one at a time.
static rh_status print_json(const rh_store *store, const json_t *runs) {
  rh_status status = RH_OK;
  for (size_t i = 0; !rh_failed(status) && i < json_array_size(runs); i++) {
    json_t *run = NULL;
    status = rh_run_read(store, rh_row_text(json_array_get(runs, i), "run"), &run);
    if (!rh_failed(status))
      rh_print_json(run);
    json_decref(run);
  }
  return status;
}

static rh_status list_runs(rh_invocation *cli) {
  rh_run_filter filter;
  json_t *runs = NULL;
  RH_TRY(rh_invocation_open_store(cli, RH_STORE_READ));
  RH_TRY(rh_run_filter_read(cli, &filter));
  rh_status status = rh_runs_list(&cli->store, &filter, &runs);
  if (!rh_failed(status))
    status = cli->is_json ? print_json(&cli->store, runs) : rh_print_run_list(runs, SIZE_MAX);
  if (!rh_failed(status) && !json_array_size(runs) && !cli->store.is_missing)
    rh_print_error("rehearse: no run in %s matches\n", cli->store.path);
  json_decref(runs);
  return status;
}

static const rh_option options[] = {
    RH_SCENARIO_FILTER_OPTION, RH_FILTER_OPTIONS, RH_FAILED_OPTION, RH_LAST_OPTION, {0}};

const rh_command rh_runs_command = {
    .name = "runs",
    .operands = "",
    .summary = "Lists the recorded runs, oldest first",
    .example = "--last 10",
    .options = options,
    .run = list_runs,
};
