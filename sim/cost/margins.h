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
  return (rh_margins){1 - machine->range_low[kind], machine->range_high[kind] - 1};
}

static inline rh_margins rh_wider_margins(rh_margins a, rh_margins b) {
  return (rh_margins){RH_MAX_OF(a.below, b.below), RH_MAX_OF(a.above, b.above)};
}

// `wire_share` is the part of the transfer's time that its bytes take.
rh_margins rh_transfer_margins(const rh_machine *machine, const rh_layout *layout,
                               double wire_share);

#endif
