#include "compare/history.h"
#include "cli/commands/commands.h"
#include "cli/options/run_filter.h"
#include "cli/print/run_list.h"

static rh_status print_history(const rh_invocation *cli, const json_t *runs) {
  if (!json_array_size(runs))
    return RH_FAIL(RH_NOT_FOUND,
                   "no run of the scenario '%s' in %s matches; 'rehearse runs' lists them",
                   cli->operands.items[0], cli->store.path);
  for (size_t i = 0; cli->is_json && i < json_array_size(runs); i++)
    rh_print_json(json_array_get(runs, i));
  return cli->is_json ? RH_OK : rh_print_history(runs);
}

static rh_status history(rh_invocation *cli) {
  rh_run_filter filter;
  json_t *runs = NULL;
  RH_TRY(rh_invocation_open_store(cli, RH_STORE_READ));
  RH_TRY(rh_run_filter_read(cli, &filter));
  filter.scenario = cli->operands.items[0];
  rh_status status = rh_history_read(&cli->store, &filter, &runs);
  if (!rh_failed(status))
    status = print_history(cli, runs);
  json_decref(runs);
  return status;
}

static const rh_option options[] = {RH_FILTER_OPTIONS, RH_LAST_OPTION, {0}};

const rh_command rh_history_command = {
    .name = "history",
    .operands = "SCENARIO",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Shows a scenario's times and outcomes by commit, and where they changed",
    .example = "data-parallel --backend sim",
    .options = options,
    .run = history,
};
