// Turns the events of one trace into its rank's ops, in the order in which the host issued them.
#ifndef RH_IMPORT_TORCH_PROFILER_KINETO_TIMELINE_H
#define RH_IMPORT_TORCH_PROFILER_KINETO_TIMELINE_H

#include "import/torch_profiler/kineto/capture.h"

// The events that an op comes from.
typedef struct rh_op_events {
  const rh_gpu_event *work; // NULL for a sync; a blocking copy has an op of each kind
  const rh_api_event *api;  // NULL if the trace lacks the launch
  rh_nanoseconds order;
} rh_op_events;

typedef struct rh_rank_timeline {
  rh_kineto_events *capture;
  rh_profile_rank *rank;
  rh_op_events *events; // by op
  rh_map streams;       // each one's index, by CUDA's number
} rh_rank_timeline;

// The rank lives in the interner's arena, and has no ops if the trace has no work of a GPU's.
rh_status rh_timeline_build(rh_kineto_events *capture, rh_profile_rank **rank);

// Returns the index of CUDA's stream `number`, or RH_NONE if that has no work.
uint32_t rh_timeline_stream(const rh_rank_timeline *timeline, int64_t number);

#endif
