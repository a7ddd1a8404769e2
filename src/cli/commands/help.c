#include "cli/help/help.h"
#include "cli/commands/commands.h"

static rh_status help(rh_invocation *cli) {
  const rh_command *command;
  if (rh_option_value(cli, RH_OPT_MAN)) {
    rh_print_manual(rh_commands);
  } else if (rh_option_value(cli, RH_OPT_BASH_COMPLETION)) {
    rh_print_completion(rh_commands);
  } else if (cli->operands.count) {
    RH_TRY(rh_command_find(cli->operands.items[0], &command));
    rh_print_help(command);
  } else {
    rh_print_overview(rh_commands, rh_print);
  }
  return RH_OK;
}

static rh_status check_options(rh_invocation *cli) {
  const size_t asked = cli->operands.count + (rh_option_value(cli, RH_OPT_MAN) != NULL) +
                       (rh_option_value(cli, RH_OPT_BASH_COMPLETION) != NULL);
  return asked > 1
             ? RH_FAIL(RH_INVALID_ARGUMENT,
                       "help prints one thing: a command's options, --man or --bash-completion")
             : RH_OK;
}

static const rh_option options[] = {
    {RH_OPT_MAN, NULL, "print the man page, for 'man -l -'"},
    {RH_OPT_BASH_COMPLETION, NULL, "print a script for bash to source"},
    {0},
};

const rh_command rh_help_command = {
    .name = "help",
    .operands = "[COMMAND]",
    .most_operands = SIZE_MAX,
    .summary = "Lists the commands, or the options of one",
    .example = "run",
    .options = options,
    .check_options = check_options,
    .run = help,
};
