// This is Yuen's test on the times' logarithms. It trims a fifth at each end, so that one stall
// among five repeats neither makes a change nor hides one.
#include "compare/noise.h"

#include <assert.h>
#include <math.h>

#include "base/arena.h"

// How much more a median varies than the trimmed mean that the test is for, under normal noise.
#define MEDIAN_VARIANCE 1.37

static int compare_times(const void *a, const void *b) {
  return RH_ORDER(*(const double *)a, *(const double *)b);
}

rh_times rh_times_of(double *times, size_t count, bool is_exact) {
  assert(count > 0);
  qsort(times, count, sizeof *times, compare_times);
  const size_t trimmed = count / 5;
  const double kept = (double)(count - 2 * trimmed);
  rh_times summary = {count, (times[(count - 1) / 2] + times[count / 2]) / 2, 0, kept - 1,
                      is_exact};
  if (count == 1 || times[trimmed] <= 0)
    return summary;
  double sum = 0, squares = 0;
  for (size_t i = 0; i < count; i++) {
    const double offset =
        log(fmin(fmax(times[i], times[trimmed]), times[count - 1 - trimmed]) / summary.median);
    sum += offset;
    squares += offset * offset;
  }
  summary.variance = fmax(squares - sum * sum / (double)count, 0) / (kept * (kept - 1));
  summary.variance *= count > 2 ? MEDIAN_VARIANCE : 1;
  return summary;
}

// The 95th percentile of Student's t.
static double quantile_of(double freedom) {
  static const double first[] = {6.314, 2.920, 2.353, 2.132};
  const size_t whole = (size_t)fmax(freedom + 1e-9, 1);
  return whole <= RH_LENGTH(first) ? first[whole - 1]
                                   : 1.645 + 1.52 / freedom + 1.7 / pow(freedom, 2);
}

// A measured time with no repeats is taken to be as noisy as one of the other side's.
static double variance_beside(rh_times own, rh_times other) {
  return own.count > 1 || own.is_exact ? own.variance : other.variance * (double)other.count;
}

rh_ratio rh_ratio_of(rh_times a, rh_times b) {
  const double ratio = b.median / a.median;
  const double variance = variance_beside(a, b) + variance_beside(b, a);
  if (variance == 0)
    return (rh_ratio){ratio, ratio, ratio};
  const double freedom =
      a.count == 1 || b.count == 1
          ? fmax(a.freedom, b.freedom)
          : pow(variance, 2) / (pow(a.variance, 2) / a.freedom + pow(b.variance, 2) / b.freedom);
  const double margin = exp(quantile_of(freedom) * sqrt(variance));
  return (rh_ratio){ratio, ratio / margin, ratio * margin};
}

bool rh_is_visible_change(double ratio) {
  return fabs(ratio - 1) >= 0.0005;
}
