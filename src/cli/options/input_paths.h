// The files that operands name, or that lie in the folders that they name.
#ifndef RH_CLI_OPTIONS_INPUT_PATHS_H
#define RH_CLI_OPTIONS_INPUT_PATHS_H

#include "cli/options/command.h"

// Whether a file is there that is YAML by its name, or a scenario or a machine by its keys.
bool rh_is_users_document(const char *path);

// Appends the scenarios that the operands name. Folders give their .yaml, .yml and .json files, at
// any depth and in order of name, but for machine files and hidden ones. An operand that gives
// nothing is reported.
rh_status rh_find_scenarios(rh_invocation *cli, rh_listener listener, rh_words *paths);

#endif
