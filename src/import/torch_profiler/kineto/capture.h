// The events of one trace that the importer keeps, as the file has them.
#ifndef RH_IMPORT_TORCH_PROFILER_KINETO_CAPTURE_H
#define RH_IMPORT_TORCH_PROFILER_KINETO_CAPTURE_H

#include "import/archive.h"
#include "import/torch_profiler/profile/profile.h"

// Texts and hints that all traces share, so that equal ones are at one address. Start with
// `{arena}`.
typedef struct rh_interner {
  rh_arena *arena;
  rh_map known;
} rh_interner;

rh_status rh_intern_text(rh_interner *interner, const char *text, const char **interned);
rh_status rh_intern_hint(rh_interner *interner, rh_group_hint hint, const rh_group_hint **interned);

typedef struct rh_gpu_event {
  rh_interval when;
  int64_t correlation; // the same as its call's
  int64_t device;
  int64_t stream;
  const char *name;
  bool is_nccl;
  bool is_pageable;             // a copy from or to such memory, which blocks the host
  const rh_reported_call *call; // what its own arguments say, or NULL
} rh_gpu_event;

typedef enum rh_api_kind {
  RH_API_LAUNCH,
  RH_API_GRAPH_LAUNCH,
  RH_API_ASYNC_COPY, // or a set, or a call whose name CUPTI did not know
  RH_API_BLOCKING_COPY,
  RH_API_STREAM_WAIT,
  RH_API_STREAM_SYNC,
  RH_API_EVENT_SYNC,
  RH_API_DEVICE_SYNC,
} rh_api_kind;

typedef struct rh_api_event {
  rh_interval when;
  int64_t correlation;
  rh_api_kind kind;
  bool has_work; // some GPU event is its
} rh_api_event;

// A `record_param_comms` operator, or a range named "nccl:...".
typedef struct rh_call_range {
  rh_interval when;
  rh_reported_call call;
  bool has_launch;
  bool has_work;
  bool has_nccl_kernel;
} rh_call_range;

// A `cuda_sync` event that names the record for which a stream or the host waits.
typedef struct rh_exact_wait {
  int64_t correlation;
  int64_t stream; // negative for the host
  int64_t awaited_stream;
  int64_t awaited_record; // its correlation
} rh_exact_wait;

typedef struct rh_step_range {
  rh_interval when;
  uint32_t number;
} rh_step_range;

typedef RH_VECTOR(rh_call_range) rh_call_ranges;

// Start with `{arena, interner}`.
typedef struct rh_kineto_events {
  rh_arena *arena;
  rh_interner *interner;
  rh_profile_rank rank; // what the head of the file says
  rh_nanoseconds base_time;
  RH_VECTOR(rh_gpu_event) work;
  RH_VECTOR(rh_api_event) api;
  rh_call_ranges records;
  rh_call_ranges annotations;
  RH_VECTOR(rh_exact_wait) waits;
  RH_VECTOR(rh_step_range) steps;
  rh_map groups; // the hints of `pg_config`, by their interned names
} rh_kineto_events;

rh_status rh_kineto_events_read(rh_kineto_events *capture, rh_archive_member *member);

// Returns a call of which nothing is known.
rh_reported_call rh_unknown_call(void);

#endif
