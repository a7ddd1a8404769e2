// What a worker's NCCL, GPU and build can do, and whether that is enough for a job.
#ifndef RH_REAL_NCCL_FEATURES_H
#define RH_REAL_NCCL_FEATURES_H

#include "base/text.h"
#include "rehearse/job.h"
#include "rehearse/operation.h"

typedef struct rh_nccl_features {
  int nccl_version;
  int capability; // the major version
  bool has_kernels;
} rh_nccl_features;

bool rh_nccl_can_reduce(const rh_nccl_features *features, rh_type type, rh_reduction op);

// RH_UNAVAILABLE if the job needs kernels and there are none.
rh_status rh_nccl_check_kernels(const rh_nccl_features *features, const rh_job *job);

// What goes into a worker's environment. An empty text leaves its variable as the user has it.
typedef struct rh_nccl_settings {
  rh_short_string algorithms; // NCCL_ALGO
  rh_short_string protocols;  // NCCL_PROTO
  bool connects_at_creation;
  bool has_connected_peers; // only the look-alike can be told this
} rh_nccl_settings;

// Finds the settings that force each thunk's own method, and `preferred` on the other collectives
// that can use it. RH_UNAVAILABLE, with the cause, if there are none.
rh_status rh_nccl_choose_settings(const rh_nccl_features *features, const rh_job *job,
                                  rh_method preferred, bool is_one_node,
                                  rh_nccl_settings *settings);

// It must come before the first communicator.
void rh_nccl_apply_settings(const rh_nccl_settings *settings);

#endif
