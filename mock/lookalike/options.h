// What the look-alike's server is started with.
#ifndef RH_MOCK_LOOKALIKE_OPTIONS_H
#define RH_MOCK_LOOKALIKE_OPTIONS_H

#include "rehearse/types.h"

typedef struct rh_lookalike_options {
  uint32_t device_count;
  bool follows_world_size; // a job's number of ranks may replace that
  bool is_under_exec;      // so calls are recorded, and hangs are ended
  bool finds_races;
  bool ignores_reported_races; // those that an adapter finds
  rh_nanoseconds deadline;     // on this machine's monotonic clock; 0 for none
  int ancestor;                // the process whose descendants are the program
} rh_lookalike_options;

#endif
