#include "cli/help/help.h"
#include "base/embedded_file.h"
#include "base/suggest.h"

enum {
  LINE_COLUMNS = 80,
  COMMAND_COLUMNS = 13,
  OPTION_COLUMNS = 26,
  STATUS_COLUMNS = 5
};

extern const rh_embedded_file rh_help_texts[];

const rh_command *const rh_commands[] = {
    &rh_run_command,    &rh_check_command,     &rh_compare_command,
    &rh_runs_command,   &rh_show_command,      &rh_query_command,
    &rh_merge_command,  &rh_exec_command,      &rh_bench_command,
    &rh_import_command, &rh_calibrate_command, &rh_diagnose_command,
    &rh_report_command, &rh_help_command,      NULL};

const char *const rh_exit_meanings[] = {
    [RH_EXIT_AS_EXPECTED] = "all went as expected",
    [RH_EXIT_UNEXPECTED] = "something did not, or runs differ",
    [RH_EXIT_BAD_INPUT] = "bad input or usage",
    [RH_EXIT_INCONCLUSIVE] =
        "inconclusive: a limit or a budget ran out, or the logs say too little",
    [RH_EXIT_FAILED] = "the backend is unavailable, or the tool failed"};

void rh_print_text_file(const char *name) {
  for (const rh_embedded_file *file = rh_help_texts; file->name; file++)
    if (strcmp(file->name, name) == 0)
      rh_print_data(file->text, true);
}

// Breaks the meaning between words, and keeps it to the right of `indent` columns.
static void print_entry(rh_printer *print, int indent, const char *term, const char *meaning) {
  const size_t room = (size_t)(LINE_COLUMNS - indent);
  for (; *meaning; term = "") {
    const char *space = strlen(meaning) > room ? memrchr(meaning, ' ', room + 1) : NULL;
    const int length = (int)(space ? (size_t)(space - meaning) : strlen(meaning));
    print("  %-*s %.*s\n", indent - 3, term, length, meaning);
    meaning += length + (space != NULL);
  }
}

void rh_print_overview(rh_printer *print) {
  print("Usage: rehearse COMMAND [ARGUMENT]...\n\nFinds " RH_PURPOSE ".\n\nCommands:\n");
  for (const rh_command *const *command = rh_commands; *command; command++)
    print_entry(print, COMMAND_COLUMNS, (*command)->name, (*command)->summary);
  print("\nExit status:\n");
  for (size_t i = 0; i < RH_LENGTH(rh_exit_meanings); i++)
    print_entry(print, STATUS_COLUMNS, rh_format("%zu", i).text, rh_exit_meanings[i]);
  print("\n'rehearse COMMAND --help' lists a command's options, with an example.\n"
        "'rehearse --version' gives the release.\n");
}

void rh_print_help(const rh_command *command) {
  rh_print("Usage: rehearse %s [OPTION]...%s%s\n\n%s.\n\nOptions:\n", command->name,
           *command->operands ? " " : "", command->operands, command->summary);
  const rh_option *option;
  for (size_t i = 0; (option = rh_command_option(command, i)); i++) {
    const rh_short_string letter = rh_format("-%c, ", option->letter);
    const rh_short_string term = rh_format("%s--%s %s", option->letter ? letter.text : "",
                                           option->name, option->value ? option->value : "");
    print_entry(rh_print, OPTION_COLUMNS, term.text, option->help);
  }
  rh_print("\nExample:\n  rehearse %s %s\n", command->name, command->example);
}

rh_status rh_command_find(const char *name, const rh_command **command) {
  if (*name == '-')
    return RH_FAIL(RH_INVALID_ARGUMENT, "a command comes before %s, as in 'rehearse runs --json'",
                   name);
  rh_suggester suggester = {.word = name};
  for (size_t i = 0; (*command = rh_commands[i]); i++) {
    if (strcmp(name, (*command)->name) == 0)
      return RH_OK;
    rh_suggester_offer(&suggester, (*command)->name);
  }
  return RH_FAIL_UNKNOWN(&suggester, "command");
}

static rh_status help(rh_invocation *cli) {
  const rh_command *command;
  if (rh_option_value(cli, "man")) {
    rh_print_manual();
  } else if (rh_option_value(cli, "bash-completion")) {
    rh_print_completion();
  } else if (cli->operands.count) {
    RH_TRY(rh_command_find(cli->operands.items[0], &command));
    rh_print_help(command);
  } else {
    rh_print_overview(rh_print);
  }
  return RH_OK;
}

static const rh_option options[] = {
    {"man", NULL, "print the man page, for 'man -l -'"},
    {"bash-completion", NULL, "print a script for bash to source"},
    {0},
};

const rh_command rh_help_command = {
    .name = "help",
    .operands = "[COMMAND]",
    .most_operands = SIZE_MAX,
    .summary = "Lists the commands, or the options of one",
    .example = "run",
    .options = options,
    .run = help,
};
