// One thunk stands for an op on each of several devices, in each iteration of its loops. This finds
// short expressions for what differs among those ops.
#ifndef RH_IMPORT_TORCH_PROFILER_TO_SCENARIO_GRID_H
#define RH_IMPORT_TORCH_PROFILER_TO_SCENARIO_GRID_H

#include "base/device_ranges.h"

// The value of an op that lacks the thunk.
#define RH_ABSENT ((int64_t)-1)

typedef struct rh_axis {
  const char *variable;
  size_t extent;
  const rh_device_id *labels; // the variable's values, ascending; NULL if it counts from 0
  uint32_t limit;             // above every value that it can have
} rh_axis;

// Values are laid out with the last axis varying fastest.
typedef struct rh_thunk_grid {
  const rh_axis *axes;
  size_t axis_count;
  size_t size;
} rh_thunk_grid;

// Values may share their mean if each is within `each` of their median, and those of one device,
// or of one iteration, add up to within `sum` of what the mean would give.
typedef struct rh_tolerance {
  double each;
  double sum;
} rh_tolerance;

// Replaces each value that is not absent by what the expression gives for it. At least one is not.
rh_status rh_grid_express(rh_arena *arena, const rh_thunk_grid *grid, bool is_time,
                          rh_tolerance tolerance, int64_t *values, const char **expression);

// Gives a condition that holds exactly where the value is not absent, or NULL if that is
// everywhere.
rh_status rh_grid_condition(rh_arena *arena, const rh_thunk_grid *grid, const int64_t *values,
                            const char **condition);

// Appends a condition that holds where `variable`, which is below `limit`, is in the set. That is
// sorted, and not empty.
void rh_append_set(rh_string_builder *text, const char *variable, rh_device_set set,
                   uint32_t limit);

// Writes a time to four digits, and gives the rounded time back.
rh_short_string rh_time_literal(double nanoseconds, int64_t *rounded);

#endif
