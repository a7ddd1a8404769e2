// What a run that was measured elsewhere has beside its result.
#ifndef RH_RUNTIME_RESULT_MEASURED_H
#define RH_RUNTIME_RESULT_MEASURED_H

#include "base/arena.h"
#include "rehearse/thunk.h"

// Transfers of one shape. A send stands for its receive too.
typedef struct rh_measured_transfer {
  rh_thunk_kind kind;
  rh_type type;
  uint64_t bytes;
  uint32_t ranks;
  uint32_t ranks_per_node; // of those, the most on one node
  uint32_t gpus_per_node;  // that the whole job used
  uint64_t calls;
  rh_nanoseconds time; // their median, without waiting
} rh_measured_transfer;

typedef RH_VECTOR(rh_measured_transfer) rh_measured_transfers;

typedef struct rh_measured_step {
  uint32_t number;
  rh_nanoseconds time; // from the end of the previous step's last kernel to the end of its own
} rh_measured_step;

// How one device came to the collectives whose members were all traced. Times are in nanoseconds.
typedef struct rh_arrivals {
  rh_device_id device;
  uint64_t calls;
  uint64_t came_last;
  double delay; // how long the other ranks waited in those, on average over the ranks
  double waiting;
} rh_arrivals;

typedef struct rh_measured_run {
  rh_measured_transfers transfers;
  RH_VECTOR(rh_measured_step) steps;
  RH_VECTOR(rh_arrivals) arrivals;
} rh_measured_run;

#endif
