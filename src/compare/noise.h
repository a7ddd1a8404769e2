// Tells a change of time from the noise of repeated runs.
#ifndef RH_COMPARE_NOISE_H
#define RH_COMPARE_NOISE_H

#include <stdbool.h>
#include <stddef.h>

// What the repeats of a run took.
typedef struct rh_times {
  size_t count;
  double median;
  double variance; // of the estimate of its logarithm
  double freedom;  // that variance's degrees of freedom
  bool is_exact;   // as a simulated time is
} rh_times;

// Sorts the times, of which there is at least one.
rh_times rh_times_of(double *times, size_t count, bool is_exact);

// B's median over A's. The true ratio is above `low`, and likewise below `high`, with 95%
// confidence. Where no repeats show any noise, the three are equal.
typedef struct rh_ratio {
  double value;
  double low;
  double high;
} rh_ratio;

// A's median is more than 0.
rh_ratio rh_ratio_of(rh_times a, rh_times b);

// Whether a ratio is not 1 when it is shown with three decimals.
bool rh_is_visible_change(double ratio);

#endif
