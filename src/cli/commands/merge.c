#include "store/merge.h"
#include "cli/commands/commands.h"
#include "cli/print/output.h"
#include "cli/print/progress.h"

static rh_status merge_file(rh_invocation *cli, const char *path, rh_store *source) {
  rh_merge_count count;
  RH_TRY(rh_store_open(source, path, RH_STORE_READ));
  if (source->is_missing)
    return RH_FAIL(RH_NOT_FOUND, "%s: there is no such database", path);
  RH_TRY(rh_invocation_open_store(cli, RH_STORE_WRITE));
  rh_progress_show("merging %s", path);
  RH_TRY(rh_store_merge(&cli->store, source, &count));
  if (!cli->is_json) {
    rh_print("%s: %lld run%s added, %lld already there\n", path, (long long)count.added,
             rh_plural((uint64_t)count.added), (long long)count.present);
    return RH_OK;
  }
  json_t *line = json_pack("{s:o?, s:I, s:I}", "source", rh_json_string(path), "added",
                           (json_int_t)count.added, "present", (json_int_t)count.present);
  RH_TRY(rh_allocated(line));
  rh_print_json(line);
  json_decref(line);
  return RH_OK;
}

static rh_status merge(rh_invocation *cli) {
  for (size_t i = 0; i < cli->operands.count; i++) {
    rh_store source;
    rh_invocation_report(cli, merge_file(cli, cli->operands.items[i], &source));
    rh_store_close(&source);
  }
  return RH_OK;
}

const rh_command rh_merge_command = {
    .name = "merge",
    .operands = "DB...",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "Brings in the runs of other result files, once each",
    .example = "cluster.db laptop.db",
    .run = merge,
};
