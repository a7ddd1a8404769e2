// Times and sizes for people, and this machine's clocks.
#ifndef RH_BASE_UNITS_H
#define RH_BASE_UNITS_H

#include <time.h>

#include "base/text.h"

#define RH_MICROSECOND ((rh_nanoseconds)1000)
#define RH_SECOND ((rh_nanoseconds)1000000000)

// Clocks stop here, at about 146 years, so that adding two times cannot overflow.
#define RH_END_OF_TIME (INT64_MAX / 2)

static inline rh_nanoseconds rh_time_after(rh_nanoseconds time, rh_nanoseconds delay) {
  return RH_MIN_OF(time + delay, RH_END_OF_TIME);
}

// Rounds a time that is not negative to whole nanoseconds, up to the end of time.
static inline rh_nanoseconds rh_time_of(double nanoseconds) {
  return nanoseconds < (double)RH_END_OF_TIME ? (rh_nanoseconds)(nanoseconds + 0.5)
                                              : RH_END_OF_TIME;
}

rh_short_string rh_format_time(double nanoseconds);
rh_short_string rh_format_size(double bytes);

// Reads the monotonic clock.
rh_nanoseconds rh_monotonic_time(void);

// Reads the real-time clock, which all processes and nodes share.
rh_nanoseconds rh_wall_time(void);

// A deadline as pthread_cond_timedwait takes it.
struct timespec rh_wall_time_after(rh_nanoseconds delay);

#endif
