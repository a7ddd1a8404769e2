// Which work a real backend puts between two events. Each event costs the host about as much as a
// call of NCCL's does. A run's total time, and the times of host thunks, are known under all three.
#ifndef RH_REAL_TIMING_H
#define RH_REAL_TIMING_H

typedef enum rh_timing_policy {
  RH_TIME_OPS,
  RH_TIME_GRAPHS, // each launch of a graph is one op, and no other work on a stream is
  RH_TIME_NOTHING,
} rh_timing_policy;

#endif
