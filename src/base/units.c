#include "base/units.h"

#include <time.h>

static rh_phrase scaled(double value, double step, const char *const *units, size_t unit_count) {
  size_t unit = 0;
  for (; unit + 1 < unit_count && value >= step; unit++)
    value /= step;
  return rh_phrase_of("%.4g %s", value, units[unit]);
}

rh_phrase rh_time_phrase(double nanoseconds) {
  static const char *const units[] = {"ns", "us", "ms", "s"};
  return scaled(nanoseconds, 1000, units, RH_LENGTH(units));
}

rh_phrase rh_size_phrase(double bytes) {
  static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  return scaled(bytes, 1024, units, RH_LENGTH(units));
}

rh_nanoseconds rh_host_time(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * RH_SECOND + now.tv_nsec;
}
