// What a sweep's rows and its list of ranks prove about its shape.
#ifndef RH_IMPORT_NCCL_TESTS_SHAPE_CONSTRAINTS_H
#define RH_IMPORT_NCCL_TESTS_SHAPE_CONSTRAINTS_H

#include "import/nccl_tests/raw_sweep.h"

typedef struct rh_rank_bounds {
  double least;
  double most;
} rh_rank_bounds;

// What the rows show.
typedef struct rh_row_constraints {
  uint64_t shares; // size / (count x element); 0 if no row tells, or they disagree
  rh_rank_bounds bus_factor;
  bool has_op;
  bool has_blank_op;
  bool has_root;
} rh_row_constraints;

// What the list of ranks shows of its first group.
typedef struct rh_rank_list {
  uint32_t ranks; // that it names
  uint32_t highest;
  uint32_t nodes;
  uint32_t fullest_node;
  uint32_t first_node; // its ranks, if the list is unbroken into the second; else 0
  uint32_t gpus;       // that it can tell apart
  uint32_t groups;
} rh_rank_list;

rh_row_constraints rh_row_constraints_of(const rh_measured_sweep *sweep);

// The rank counts for which this collective would print these numbers. There may be none.
rh_rank_bounds rh_ranks_allowed(const rh_row_constraints *e, rh_benchmark collective);

rh_status rh_rank_list_read(rh_arena *scratch, const rh_raw_sweep *raw, rh_rank_list *r);

#endif
