// The help, the man page and the completion, all made from the commands' own tables.
#ifndef RH_CLI_HELP_HELP_H
#define RH_CLI_HELP_HELP_H

#include "cli/command.h"
#include "cli/print/output.h"

// Ends with NULL.
extern const rh_command *const rh_commands[];

extern const rh_command rh_help_command;

rh_status rh_command_find(const char *name, const rh_command **command);

void rh_print_overview(rh_printer *print);
void rh_print_help(const rh_command *command);
void rh_print_manual(void);
void rh_print_completion(void);

#define RH_PURPOSE "collectives that hang, corrupt data or run slowly, before the cluster does"

extern const char *const rh_exit_meanings[RH_EXIT_FAILED + 1];

// Prints a file of src/cli/texts.
void rh_print_text_file(const char *name);

#endif
