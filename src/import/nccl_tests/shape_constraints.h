// What a sweep's rows and its list of ranks prove about its shape.
#ifndef RH_IMPORT_NCCL_TESTS_SHAPE_CONSTRAINTS_H
#define RH_IMPORT_NCCL_TESTS_SHAPE_CONSTRAINTS_H

#include "import/nccl_tests/raw_sweep.h"

typedef struct rh_interval {
  double least;
  double most;
} rh_interval;

// What the rows show.
typedef struct rh_row_evidence {
  uint64_t shares; // size / (count x element); 0 if no row tells, or they disagree
  rh_interval bus_factor;
  bool has_op;
  bool has_blank_op;
  bool has_root;
} rh_row_evidence;

// What the list of ranks shows of its first group.
typedef struct rh_roster {
  uint32_t ranks; // that it names
  uint32_t highest;
  uint32_t nodes;
  uint32_t fullest_node;
  uint32_t first_node; // its ranks, if the list is unbroken into the second; else 0
  uint32_t gpus;       // that it can tell apart
  uint32_t groups;
} rh_roster;

rh_row_evidence rh_row_evidence_of(const rh_measured_sweep *sweep);

// The rank counts for which this collective would print these numbers. There may be none.
rh_interval rh_ranks_allowed(const rh_row_evidence *e, rh_benchmark collective);

rh_status rh_roster_read(rh_arena *scratch, const rh_sweep_draft *draft, rh_roster *r);

#endif
