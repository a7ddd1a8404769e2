#include "base/paths.h"
#include "cli/commands/commands.h"
#include "cli/print/output.h"
#include "store/edit_runs.h"

static rh_status tag(rh_invocation *cli) {
  const rh_tag_request request = {cli->operands.items[0], cli->operands.items + 1,
                                  cli->operands.count - 1, rh_option_value(cli, RH_OPT_REMOVE)};
  size_t count;
  for (size_t i = 0; i < request.tag_count; i++)
    if (!*request.tags[i])
      return RH_FAIL(RH_INVALID_ARGUMENT, "a tag is empty; give it a name");
  if (!rh_is_plain_file(rh_invocation_database(cli)))
    return RH_FAIL(RH_NOT_FOUND, "%s: there is no such database", rh_invocation_database(cli));
  RH_TRY(rh_invocation_open_store(cli, RH_STORE_WRITE));
  RH_TRY(rh_store_tag(&cli->store, &request, &count));
  if (!cli->is_json) {
    rh_print("%s %zu run%s\n", request.removes ? "untagged" : "tagged", count, rh_plural(count));
    return RH_OK;
  }
  json_t *line = json_pack("{s:I}", "runs", (json_int_t)count);
  RH_TRY(rh_allocated(line));
  rh_print_json(line);
  json_decref(line);
  return RH_OK;
}

static const rh_option options[] = {{RH_OPT_REMOVE, NULL, "take the tags off instead"}, {0}};

const rh_command rh_tag_command = {
    .name = "tag",
    .operands = "RUN NAME...",
    .fewest_operands = 2,
    .most_operands = SIZE_MAX,
    .summary = "Adds tags to recorded runs, by id, tag or backend",
    .example = "sim baseline",
    .options = options,
    .run = tag,
};
