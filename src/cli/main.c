#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/spelling.h"
#include "cli/command.h"
#include "cli/exhaustion.h"
#include "cli/output.h"
#include "launch/worker.h"

static const rh_command *const commands[] = {
    &rh_run_command,   &rh_check_command,  &rh_compare_command,   &rh_runs_command,
    &rh_show_command,  &rh_query_command,  &rh_merge_command,     &rh_exec_command,
    &rh_bench_command, &rh_import_command, &rh_calibrate_command, &rh_diagnose_command};

static void print_help(void (*print)(const char *format, ...)) {
  print("Usage: rehearse COMMAND [ARGUMENT]...\n\n"
        "Finds collectives that hang, corrupt data or run slowly, before the cluster "
        "does.\n\nCommands:\n");
  for (size_t i = 0; i < RH_LENGTH(commands); i++)
    print("  %-11s%s\n", commands[i]->name, commands[i]->summary);
  print("\n'rehearse COMMAND --help' lists a command's options; 'rehearse --version' gives the "
        "release.\n\n"
        "Exit status: 0 as expected; 1 not as expected, or runs differ; 2 bad input or usage;\n"
        "3 inconclusive; 4 the backend is unavailable, or the tool failed.\n");
}

static rh_status find_command(const char *name, const rh_command **command) {
  if (*name == '-')
    return RH_FAIL(RH_INVALID_ARGUMENT, "a command comes before %s, as in 'rehearse runs --json'",
                   name);
  rh_speller speller = {.word = name};
  for (size_t i = 0; i < RH_LENGTH(commands); i++) {
    *command = commands[i];
    if (strcmp(name, commands[i]->name) == 0)
      return RH_OK;
    rh_speller_offer(&speller, commands[i]->name);
  }
  return RH_FAIL_UNKNOWN(&speller, "command");
}

static rh_status dispatch(rh_invocation *call, int argc, char **argv) {
  if (argc < 2) {
    print_help(rh_print_error);
    rh_invocation_note(call, RH_EXIT_BAD_INPUT);
    return RH_OK;
  }
  // How a supervisor starts this program again; no command for people.
  if (strcmp(argv[1], "worker") == 0)
    rh_worker_main(argc - 2, argv + 2);
  if (strcmp(argv[1], "--version") == 0) {
    rh_print("rehearse " RH_VERSION "\n");
    return RH_OK;
  }
  const bool wants_help =
      !strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h");
  if (wants_help && argc == 2) {
    print_help(rh_print);
    return RH_OK;
  }
  const rh_command *command;
  RH_TRY(find_command(argv[wants_help ? 2 : 1], &command));
  if (!wants_help)
    RH_TRY(rh_invocation_parse(call, command, argc - 1, argv + 1));
  if (!wants_help && !rh_option_value(call, "help"))
    return command->run(call);
  rh_command_print_help(command);
  return RH_OK;
}

int main(int argc, char **argv) {
  rh_invocation call = {0};
  rh_prepare_for_exhaustion();
  rh_invocation_report(&call, dispatch(&call, argc, argv));
  if (fflush(stdout) != 0 || ferror(stdout))
    rh_invocation_report(&call,
                         RH_FAIL(RH_UNAVAILABLE, "cannot write the output: %s", strerror(errno)));
  rh_store_close(&call.store);
  rh_arena_free(&call.arena);
  return (int)call.exit;
}
