#include "cli/help/help.h"

#include "base/embedded_file.h"

enum {
  LINE_COLUMNS = 80,
  COMMAND_COLUMNS = 13,
  OPTION_COLUMNS = 26,
  STATUS_COLUMNS = 5
};

extern const rh_embedded_file rh_help_texts[];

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

// Breaks the meaning between words, and keeps it to the right of `indent` columns. A term that is
// too long for those gets a line of its own.
static void print_entry(rh_printer *print, int indent, const char *term, const char *meaning) {
  const size_t room = (size_t)(LINE_COLUMNS - indent);
  if (strlen(term) > (size_t)indent - 3) {
    print("  %s\n", term);
    term = "";
  }
  for (; *meaning; term = "") {
    const char *space = strlen(meaning) > room ? memrchr(meaning, ' ', room + 1) : NULL;
    const int length = (int)(space ? (size_t)(space - meaning) : strlen(meaning));
    print("  %-*s %.*s\n", indent - 3, term, length, meaning);
    meaning += length + (space != NULL);
  }
}

void rh_print_overview(const rh_command *const *commands, rh_printer *print) {
  print("Usage: rehearse COMMAND [ARGUMENT]...\n\nFinds " RH_PURPOSE ".\n\nCommands:\n");
  for (const rh_command *const *command = commands; *command; command++)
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
    const rh_short_string term =
        rh_format("%s--%s %s", option->letter ? letter.text : "", rh_option_name(option->id),
                  option->value ? option->value : "");
    print_entry(rh_print, OPTION_COLUMNS, term.text, option->help);
  }
  rh_print("\nExample:\n  rehearse %s %s\n", command->name, command->example);
}
