#include "sim/cost/margins.h"

#include <math.h>

// What each doubling beyond the measured scale adds, as an error of its own. These were set on the
// clusters of docs/accuracy.md. Congestion makes a large job slower more often than faster.
#define BELOW_PER_DOUBLING 0.07
#define ABOVE_PER_DOUBLING 0.12

static double between(double from, double to, double share) {
  return from + (to - from) * share;
}

// A machine that was never measured across nodes has the errors of other clusters' two nodes.
static double doublings(const rh_machine *machine, const rh_layout *layout) {
  const double ratio = layout->domains > 1 ? layout->nodes / fmax(machine->measured_nodes, 2)
                                           : layout->ranks / machine->measured_devices;
  return ratio > 1 ? log2(ratio) : 0;
}

rh_margins rh_transfer_margins(const rh_machine *machine, const rh_layout *layout,
                               double wire_share) {
  const bool is_network = layout->domains > 1;
  const rh_margins small =
      rh_margins_of(machine, is_network ? RH_RANGE_NETWORK_SMALL : RH_RANGE_NVLINK_SMALL);
  const rh_margins large =
      rh_margins_of(machine, is_network ? RH_RANGE_NETWORK_LARGE : RH_RANGE_NVLINK_LARGE);
  const rh_margins measured = {between(small.below, large.below, wire_share),
                               between(small.above, large.above, wire_share)};
  const double beyond = doublings(machine, layout);
  if (beyond == 0)
    return measured;
  return (rh_margins){1 - exp(-hypot(log1p(-measured.below), BELOW_PER_DOUBLING * sqrt(beyond))),
                      expm1(hypot(log1p(measured.above), ABOVE_PER_DOUBLING * sqrt(beyond)))};
}
