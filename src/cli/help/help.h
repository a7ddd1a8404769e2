// The help, the man page and the completion, all made from the commands' own tables.
#ifndef RH_CLI_HELP_HELP_H
#define RH_CLI_HELP_HELP_H

#include "cli/options/command.h"
#include "cli/print/output.h"

void rh_print_help(const rh_command *command);

// `commands` ends with NULL.
void rh_print_overview(const rh_command *const *commands, rh_printer *print);
void rh_print_manual(const rh_command *const *commands);
void rh_print_completion(const rh_command *const *commands);

#define RH_PURPOSE "collectives that hang, corrupt data or run slowly, before the cluster does"

extern const char *const rh_exit_meanings[RH_EXIT_FAILED + 1];

// Prints a file of src/cli/texts.
void rh_print_text_file(const char *name);

#endif
