// The parameters that --set gives scenarios, and the sweep through their values.
#ifndef RH_CLI_OPTIONS_PARAMETER_SWEEP_H
#define RH_CLI_OPTIONS_PARAMETER_SWEEP_H

#include "cli/command.h"

// Appends the parts of `text` between commas that no parentheses enclose.
rh_status rh_split_at_commas(rh_arena *arena, const char *text, rh_words *parts);

// Appends the items of an option that takes commas, and may be given again.
rh_status rh_option_list(rh_invocation *cli, const char *name, rh_words *items);

// One --set, and where a sweep stands in its values.
typedef struct rh_sweep_axis {
  const char *name;
  rh_words values;
  size_t at;
} rh_sweep_axis;

typedef RH_VECTOR(rh_sweep_axis) rh_sweep;

// Refuses a parameter that none of several scenarios has. A single one says so itself.
rh_status rh_sweep_read(rh_invocation *cli, const rh_words *paths, rh_sweep *sweep);

// Moves to the next combination of values, the last axis fastest. False after the last.
bool rh_sweep_advance(rh_sweep *sweep);

#endif
