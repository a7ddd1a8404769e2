// The parameters that --set gives scenarios, and the sweep through their values.
#ifndef RH_CLI_OPTIONS_PARAMETER_SWEEP_H
#define RH_CLI_OPTIONS_PARAMETER_SWEEP_H

#include "cli/options/command.h"

// One --set, and where a sweep stands in its values.
typedef struct rh_parameter_sweep_axis {
  const char *name;
  rh_words values;
  size_t at;
} rh_parameter_sweep_axis;

typedef RH_VECTOR(rh_parameter_sweep_axis) rh_parameter_sweep;

// Refuses a parameter that none of several scenarios has. A single scenario reports that when it is
// built.
rh_status rh_parameter_sweep_read(rh_invocation *cli, const rh_words *paths,
                                  rh_parameter_sweep *sweep);

// Moves to the next combination of values, the last axis fastest. False after the last.
bool rh_parameter_sweep_advance(rh_parameter_sweep *sweep);

#endif
