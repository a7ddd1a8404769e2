#include "sim/cost/margins.h"

#include <math.h>

// The errors that twice the measured scale adds, as logarithms. They were set on the clusters of
// docs/accuracy.md, where they grow only with the fourth root of the doublings. Congestion and
// NCCL's changes of method make a large job slower more often than faster.
#define SCALE_BELOW 0.14
#define SCALE_ABOVE 0.24
#define SCALE_SHARE_OF_BYTES 0.6 // what is left of them where bandwidth decides the time

static double between(double from, double to, double share) {
  return from + (to - from) * share;
}

// A machine that was never measured across nodes has the errors of other clusters' two nodes.
static double doublings(const rh_machine *machine, const rh_layout *layout) {
  const double ratio = layout->domains > 1 ? layout->nodes / fmax(machine->measured_nodes, 2)
                                           : layout->ranks / machine->measured_devices;
  return ratio > 1 ? log2(ratio) : 0;
}

rh_range_kind rh_transfer_range_kind(rh_transfer_shape shape) {
  const bool is_large = shape.wire_share > 0.5;
  if (shape.layout->domains == 1)
    return is_large ? RH_RANGE_NVLINK_LARGE : RH_RANGE_NVLINK_SMALL;
  if (shape.kind == RH_THUNK_ALL_TO_ALL)
    return RH_RANGE_NETWORK_ALL_TO_ALL;
  return is_large ? RH_RANGE_NETWORK_LARGE : RH_RANGE_NETWORK_SMALL;
}

static rh_margins margins_at(const rh_machine *machine, rh_transfer_shape shape, double share) {
  shape.wire_share = share;
  return rh_margins_of(machine, rh_transfer_range_kind(shape));
}

rh_margins rh_transfer_margins(const rh_machine *machine, rh_transfer_shape shape) {
  const rh_margins small = margins_at(machine, shape, 0);
  const rh_margins large = margins_at(machine, shape, 1);
  const rh_margins measured = {between(small.below, large.below, shape.wire_share),
                               between(small.above, large.above, shape.wire_share)};
  const double beyond = doublings(machine, shape.layout);
  if (beyond == 0)
    return measured;
  const double growth = sqrt(sqrt(beyond)) * between(1, SCALE_SHARE_OF_BYTES, shape.wire_share);
  return (rh_margins){1 - exp(-hypot(log1p(-measured.below), SCALE_BELOW * growth)),
                      expm1(hypot(log1p(measured.above), SCALE_ABOVE * growth))};
}
