// How far from a predicted time four in five real ones lie.
#ifndef RH_SIM_COST_MARGINS_H
#define RH_SIM_COST_MARGINS_H

#include "sim/machine/machine.h"

// Both are shares of the predicted time. All zero is an exact time.
typedef struct rh_margins {
  double below;
  double above;
} rh_margins;

static inline rh_margins rh_margins_of(const rh_machine *machine, rh_range_kind kind) {
  if (kind == RH_RANGE_KERNEL && machine->long_load.applies != 0)
    return (rh_margins){1 - machine->long_load.range_low, machine->long_load.range_high - 1};
  return (rh_margins){1 - machine->range_low[kind], machine->range_high[kind] - 1};
}

static inline rh_margins rh_wider_margins(rh_margins a, rh_margins b) {
  return (rh_margins){RH_MAX_OF(a.below, b.below), RH_MAX_OF(a.above, b.above)};
}

// What a transfer's margins depend on.
typedef struct rh_transfer_shape {
  rh_thunk_kind kind;
  const rh_layout *layout;
  double wire_share; // the part of its time that its bytes take
} rh_transfer_shape;

rh_margins rh_transfer_margins(const rh_machine *machine, rh_transfer_shape shape);

// The kind that has the larger part in those margins.
rh_range_kind rh_transfer_range_kind(rh_transfer_shape shape);

#endif
