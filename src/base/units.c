#include "base/units.h"

static rh_short_string scaled(double value, double step, const char *const *units,
                              size_t unit_count) {
  size_t unit = 0;
  for (; unit + 1 < unit_count && value >= step; unit++)
    value /= step;
  return rh_format("%.4g %s", value, units[unit]);
}

rh_short_string rh_format_time(double nanoseconds) {
  static const char *const units[] = {"ns", "us", "ms", "s"};
  return scaled(nanoseconds, 1000, units, RH_LENGTH(units));
}

rh_short_string rh_format_size(double bytes) {
  static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  return scaled(bytes, 1024, units, RH_LENGTH(units));
}

static rh_nanoseconds read_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * RH_SECOND + now.tv_nsec;
}

rh_nanoseconds rh_monotonic_time(void) {
  return read_clock(CLOCK_MONOTONIC);
}

rh_nanoseconds rh_wall_time(void) {
  return read_clock(CLOCK_REALTIME);
}

struct timespec rh_wall_time_after(rh_nanoseconds delay) {
  const rh_nanoseconds end = rh_time_after(rh_wall_time(), delay);
  return (struct timespec){end / RH_SECOND, end % RH_SECOND};
}
