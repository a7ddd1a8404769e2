// The man page, in the man macros of roff.
#include "cli/help/help.h"

// Plain roff would print a hyphen and curly quotes, which a shell does not take.
static void print_text(const char *text) {
  rh_print("\\&");
  for (; *text; text++) {
    const char *escape = *text == '-'    ? "\\-"
                         : *text == '\'' ? "\\(aq"
                         : *text == '\\' ? "\\e"
                                         : NULL;
    rh_print("%.*s", escape ? (int)strlen(escape) : 1, escape ? escape : text);
  }
}

static void print_in(char font, const char *text) {
  rh_print("\\f%c", font);
  print_text(text);
  rh_print("\\fR");
}

static void print_sentence(const char *text) {
  print_text(text);
  rh_print(".\n");
}

static void print_options(const rh_option *options) {
  for (const rh_option *option = options; option && option->id; option++) {
    rh_print(".TP\n");
    if (option->letter)
      rh_print("\\fB\\-%c\\fR, ", option->letter);
    print_in('B', rh_format("--%s", rh_option_name(option->id)).text);
    if (option->value)
      print_in('I', rh_format(" %s", option->value).text);
    rh_print("\n");
    print_text(option->help);
    rh_print("\n");
  }
}

static void print_command(const rh_command *command) {
  rh_print(".SS %s\n\\fBrehearse %s\\fR [\\fIOPTION\\fR]...", command->name, command->name);
  if (*command->operands)
    print_in('I', rh_format(" %s", command->operands).text);
  rh_print("\n.PP\n");
  print_sentence(command->summary);
  print_options(command->options);
  rh_print(".TP\nExample:\nrehearse %s ", command->name);
  print_text(command->example);
  rh_print("\n");
}

void rh_print_manual(const rh_command *const *commands) {
  rh_print(".TH REHEARSE 1 \"\" \"rehearse " RH_VERSION "\" \"User Commands\"\n.nh\n.ad l\n"
           ".SH NAME\nrehearse \\- find " RH_PURPOSE "\n");
  rh_print_text_file("manual-opening");
  rh_print(".SH OPTIONS\nOptions come after the command.\nEvery command has these:\n");
  print_options(rh_common_options);
  rh_print(".SH COMMANDS\n");
  for (const rh_command *const *command = commands; *command; command++)
    print_command(*command);
  rh_print(".SH EXIT STATUS\nWhen several apply, the first of 2, 4, 1, 3 and 0 wins.\n");
  for (size_t i = 0; i < RH_LENGTH(rh_exit_meanings); i++) {
    rh_print(".TP\n.B %zu\n", i);
    print_text(rh_exit_meanings[i]);
    rh_print("\n");
  }
  rh_print_text_file("manual-closing");
}
