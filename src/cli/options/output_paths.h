// Finds out before any work that a file to be written would fail, or would destroy something.
#ifndef RH_CLI_OPTIONS_OUTPUT_PATHS_H
#define RH_CLI_OPTIONS_OUTPUT_PATHS_H

#include "cli/options/command.h"

// Refuses the path of an option, if it was given, that is a database, one of `inputs` (which may be
// NULL each), or the file of another option.
rh_status rh_check_output_apart(const rh_invocation *cli, rh_option_id option,
                                const char *const *inputs, size_t count);

// Also refuses a path that cannot be written. If the path lies in the database's folder, which does
// not exist yet, the database is opened for writing to create that folder.
rh_status rh_check_output(rh_invocation *cli, rh_option_id option, const char *const *inputs,
                          size_t count);

#endif
