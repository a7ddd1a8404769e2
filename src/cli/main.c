// Finds the command, parses its options and runs it.
#include <string.h>

#include "cli/commands/commands.h"
#include "cli/help/help.h"
#include "cli/out_of_memory.h"
#include "cli/print/progress.h"
#include "mock/lookalike/protocol/messages.h"
#include "mock/lookalike/server/server.h"
#include "workers/worker.h"

static rh_status dispatch(rh_invocation *cli, int argc, char **argv) {
  if (argc < 2) {
    rh_print_overview(rh_commands, rh_print_error);
    rh_invocation_note(cli, RH_EXIT_BAD_INPUT);
    return RH_OK;
  }
  // A supervisor starts its workers with this command, which the help does not list.
  if (strcmp(argv[1], "worker") == 0)
    rh_worker_main(argc - 2, argv + 2);
  // Likewise for the look-alike's server, outside `exec`.
  if (strcmp(argv[1], RH_SERVER_COMMAND) == 0)
    rh_server_main(argv[2]);
  if (strcmp(argv[1], "--version") == 0) {
    rh_print("rehearse " RH_VERSION "\n");
    return RH_OK;
  }
  const rh_command *command = &rh_help_command;
  if (strcmp(argv[1], "--help") != 0 && strcmp(argv[1], "-h") != 0)
    RH_TRY(rh_command_find(argv[1], &command));
  RH_TRY(rh_invocation_parse(cli, command, argc - 1, argv + 1));
  rh_output_start(cli->is_json);
  if (!rh_option_value(cli, RH_OPT_HELP))
    return command->run(cli);
  rh_print_help(command);
  return RH_OK;
}

int main(int argc, char **argv) {
  rh_invocation cli = {0};
  rh_handle_exhausted_resources();
  rh_invocation_report(&cli, dispatch(&cli, argc, argv));
  rh_progress_stop();
  rh_invocation_report(&cli, rh_output_flush());
  rh_store_close(&cli.store);
  rh_arena_free(&cli.arena);
  return (int)cli.exit;
}
