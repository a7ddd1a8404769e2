#include "base/paths.h"
#include "cli/commands/commands.h"
#include "cli/options/run_filter.h"
#include "cli/print/run_list.h"
#include "store/edit_runs.h"

enum {
  MOST_LISTED = 20
};

static rh_status print_pruned(const rh_invocation *cli, const json_t *runs, bool were_deleted) {
  const size_t count = json_array_size(runs);
  for (size_t i = 0; cli->is_json && i < count; i++) {
    json_t *run = json_array_get(runs, i);
    json_object_del(run, "identity");
    RH_TRY(rh_json_set(run, "deleted", json_boolean(were_deleted)));
    rh_print_json(run);
  }
  if (cli->is_json)
    return RH_OK;
  RH_TRY(rh_print_run_list(runs, MOST_LISTED));
  if (count > MOST_LISTED)
    rh_print("and %zu more, which --json lists\n", count - MOST_LISTED);
  rh_print("%s %zu run%s%s\n", were_deleted ? "deleted" : "would delete", count, rh_plural(count),
           were_deleted || !count ? "" : "; add --yes to do it");
  return RH_OK;
}

static rh_status prune(rh_invocation *cli) {
  const bool deletes = rh_option_value(cli, RH_OPT_YES);
  rh_run_filter filter;
  json_t *runs;
  if (!rh_is_plain_file(rh_invocation_database(cli)))
    return RH_FAIL(RH_NOT_FOUND, "%s: there is no such database", rh_invocation_database(cli));
  RH_TRY(rh_invocation_open_store(cli, deletes ? RH_STORE_WRITE : RH_STORE_READ));
  RH_TRY(rh_run_filter_read(cli, &filter));
  if (!filter.tag && !filter.scenario && !filter.backend && !filter.since && !filter.before &&
      !filter.only_unpassed && !rh_option_value(cli, RH_OPT_KEEP))
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "say which runs to delete, as with --tag, --before or --keep");
  rh_status status = rh_store_prune(&cli->store, &filter, deletes, &runs);
  if (!rh_failed(status))
    status = print_pruned(cli, runs, deletes);
  json_decref(runs);
  RH_TRY(status);
  status = deletes ? rh_store_compact(&cli->store) : RH_OK;
  return rh_failed(status) ? RH_PREFIX(status, "the runs are deleted, but the file is no smaller: ")
                           : RH_OK;
}

static const rh_option options[] = {
    RH_SCENARIO_FILTER_OPTION,
    RH_FILTER_OPTIONS,
    RH_FAILED_OPTION,
    {RH_OPT_KEEP, "N", "spare the latest N that match, whatever their date"},
    {RH_OPT_YES, NULL, "delete them; without it, only say which would go"},
    {0}};

const rh_command rh_prune_command = {
    .name = "prune",
    .operands = "",
    .summary = "Deletes recorded runs, and what only they used",
    .example = "--tag nightly --before 90d --keep 10",
    .options = options,
    .run = prune,
};
