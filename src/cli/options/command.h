// Describes a command and its options, and parses a command line by that description.
#ifndef RH_CLI_OPTIONS_COMMAND_H
#define RH_CLI_OPTIONS_COMMAND_H

#include "cli/options/invocation.h"

// The fields are in the order in which a table of options reads best.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding)
typedef struct rh_option {
  rh_option_id id;
  // The placeholder in the help, or NULL for a switch. One with "..]" marks a list, which may be
  // given several times and is read with rh_option_list.
  const char *value;
  const char *help;
  char letter;  // the short form, or 0
  bool repeats; // it may be given several times, and a comma is part of its value
} rh_option;

// clang-format off
#define RH_TAG_OPTION {RH_OPT_TAG, "NAME", "label what is recorded; repeat it for several", .repeats = true}
// clang-format on

typedef struct rh_command {
  const char *name;
  const char *operands;
  size_t fewest_operands;
  size_t most_operands;
  const char *summary;
  const char *example;
  const rh_option *options; // ends with {0}; NULL if it has only the common ones
  bool ends_options_at_operand;
  // Refuses options that contradict each other, and names those with no effect. May be NULL.
  rh_status (*check_options)(rh_invocation *cli);
  rh_status (*run)(rh_invocation *cli);
} rh_command;

// Fills in the options and operands. `argv[0]` is the command's name.
rh_status rh_invocation_parse(rh_invocation *cli, const rh_command *command, int argc, char **argv);

// Every command has these. They end with {0}.
extern const rh_option rh_common_options[];

// Counts the command's own options and then the common ones. Returns NULL after the last.
const rh_option *rh_command_option(const rh_command *command, size_t index);

#endif
