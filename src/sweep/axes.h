// The lists of values that a sweep combines, and how their texts are read.
#ifndef RH_SWEEP_AXES_H
#define RH_SWEEP_AXES_H

#include "import/find_files.h"

typedef enum rh_axis_kind {
  RH_AXIS_PARAMETER,
  RH_AXIS_FIGURE,              // of the machine
  RH_AXIS_PARAMETER_OR_FIGURE, // a figure, unless the scenario has such a parameter
  RH_AXIS_MACHINE,
  RH_AXIS_ALGORITHM,
  RH_AXIS_PROTOCOL,
  RH_AXIS_SEED, // its values are decimal numbers
} rh_axis_kind;

typedef struct rh_sweep_axis {
  rh_axis_kind kind;
  const char *name;
  rh_paths values;
  size_t at; // where the sweep stands in them
} rh_sweep_axis;

typedef RH_VECTOR(rh_sweep_axis) rh_axes;

// Moves to the next combination of values, the last axis fastest. False after the last.
bool rh_axes_advance(rh_axes *axes);

// Appends the seeds of `7`, `0..9` or `0-9`. A range includes both its ends.
rh_status rh_seeds_read(rh_arena *arena, const char *text, rh_paths *seeds);

// The length of the first machine in a list. A comma ends it, unless it is part of a file's name.
size_t rh_first_machine_length(const char *list);

// Keeps the first of equal values.
rh_status rh_axis_drop_repeats(rh_arena *arena, rh_sweep_axis *axis);

#endif
