// A job as its profiler traces show it: each rank's work on its GPU, and what that waited for.
#ifndef RH_IMPORT_TORCH_PROFILER_PROFILE_PROFILE_H
#define RH_IMPORT_TORCH_PROFILER_PROFILE_PROFILE_H

#include "rehearse/operation.h"
#include "trace/matching.h"

typedef struct rh_interval {
  rh_nanoseconds start;
  rh_nanoseconds end;
  uint64_t thread; // if it is a host's
} rh_interval;

typedef RH_VECTOR(rh_interval) rh_intervals;

// What a trace says of a call's process group. It is interned, and has no padding.
typedef struct rh_group_hint {
  const char *name; // these three are interned, and empty if unknown
  const char *description;
  const char *ranks; // a list, which may be cut short with "..."
  uint32_t size;     // these three are RH_NONE if unknown
  uint32_t first_rank;
  uint32_t rank_stride;
  uint32_t stream; // tells nameless groups apart, since PyTorch gives each a stream
} rh_group_hint;

// What one trace says of a call. The call's signature follows once its group is known.
typedef struct rh_reported_call {
  rh_thunk_kind kind;
  rh_call_variant variant;
  rh_type type;
  uint32_t root;     // a position in the group, or for a send or receive its peer's global rank
  uint64_t in_count; // these two are 0 if unknown
  uint64_t out_count;
  uint32_t sequence; // PyTorch's number for it in its group, or RH_NONE
  bool is_uneven;    // an all-to-all whose blocks differ in size
  const rh_group_hint *hint;
} rh_reported_call;

// One rank's part in a collective, or one send or receive. Its event has no match unless every
// traced member of its group shows the call, and has a count of 0 if that is unknown.
typedef struct rh_profile_call {
  rh_trace_event event;
  rh_reported_call reported;
  struct rh_profile_op *op;
  rh_nanoseconds written_transfer;
  uint32_t thunk;
  bool is_held; // the scenario leaves its match out, and holds the stream for its time instead
} rh_profile_call;

typedef enum rh_profile_op_kind {
  RH_PROFILE_KERNEL, // or a copy
  RH_PROFILE_NCCL,   // a kernel of NCCL's
  RH_PROFILE_SYNC,   // the host waits for the GPU
} rh_profile_op_kind;

// The times that a scenario gives for an op, in the order in which they pass.
typedef enum rh_profile_span {
  RH_SPAN_HOST,     // before the host launches it
  RH_SPAN_UNTRACED, // from when it could start to when it did, if that is long
  RH_SPAN_BUSY,     // the rest, but for the transfers of its calls
  RH_SPAN_COUNT,
} rh_profile_span;

typedef struct rh_profile_op {
  rh_profile_op_kind kind;
  uint32_t rank;
  uint32_t stream; // RH_NONE for a sync
  uint32_t next;   // on its stream
  uint32_t step;   // the profiler's
  uint32_t event;  // that its stream records before it, or RH_NONE
  const char *name;

  rh_event_timing timing;
  rh_nanoseconds lead; // how far ahead the host would be had no full launch queue blocked it

  rh_profile_call *calls; // several if they were launched as a group
  uint32_t call_count;
  bool syncs_device;

  rh_nanoseconds spans[RH_SPAN_COUNT];   // that replay the trace exactly
  rh_nanoseconds written[RH_SPAN_COUNT]; // as the scenario has them
  uint32_t thunks[RH_SPAN_COUNT];        // RH_NONE where it has none
  uint32_t iterations[RH_SITE_LOOPS];
} rh_profile_op;

// What a trace lacks, or has and the importer leaves out.
typedef enum rh_profile_omission {
  RH_CALLS_AFTER_THE_END,
  RH_CALLS_WITHOUT_KERNEL,
  RH_LAUNCHES_WITHOUT_KERNEL,
  RH_KERNELS_WITHOUT_LAUNCH,
  RH_KERNELS_WITHOUT_TIME,
  RH_KERNELS_OF_OTHER_GPUS,
  RH_OMISSION_COUNT,
} rh_profile_omission;

// One trace.
typedef struct rh_profile_rank {
  const char *path;
  uint32_t rank; // these two are RH_NONE if the trace does not say
  uint32_t world_size;
  uint32_t ordinal;   // of its GPU
  uint32_t gpu_count; // that its process could see
  const char *gpu;    // these three are empty if unknown
  const char *host;
  const char *nccl_version;
  rh_profile_op *ops; // in the order of the host's calls
  uint32_t op_count;
  const char **streams; // their names, in order of first use
  uint32_t stream_count;
  bool has_exact_waits;
  uint64_t omissions[RH_OMISSION_COUNT];
} rh_profile_rank;

typedef RH_VECTOR(rh_profile_rank *) rh_profile_ranks;

typedef struct rh_profile {
  rh_trace trace;             // its arena, count of ranks, groups, matches and notes
  rh_profile_ranks traced;    // by ascending rank
  rh_profile_rank **ranks;    // by rank; NULL for one that left no trace
  rh_nanoseconds time;        // from the first launch, which is at 0, to the last kernel's end
  rh_nanoseconds launch_time; // that the scenario's machine charges a host for each launch
  bool has_lost_work;         // so much that the split of time is not known
} rh_profile;

void rh_profile_rank_shift(rh_profile_rank *rank, rh_nanoseconds shift);

// Returns the time from the rank's first launch to its last kernel's end. It must have ops.
rh_interval rh_profile_rank_extent(const rh_profile_rank *rank);

// Sorts the intervals, and gives the time after 0 that lies in at least one.
rh_nanoseconds rh_covered_time(rh_intervals *list);

// Sorts the times, of which there is at least one, and gives the one that `share` of them are
// below.
rh_nanoseconds rh_quantile(rh_nanoseconds *times, size_t count, double share);

static inline rh_profile_call *rh_profile_call_of(rh_trace_event *event) {
  return RH_CONTAINER(event, rh_profile_call, event);
}

void rh_profile_hold_match(const rh_trace_match *match);

// Whether the scenario has the call as such.
static inline bool rh_call_is_written(const rh_profile_call *call) {
  return call->event.match && !call->is_held;
}

// Whether the scenario has a `compute` for the op, or for those of its calls that it lacks.
static inline bool rh_op_holds_stream(const rh_profile_op *op) {
  for (uint32_t i = 0; i < op->call_count; i++)
    if (!rh_call_is_written(&op->calls[i]))
      return true;
  return op->call_count == 0 && op->kind != RH_PROFILE_SYNC;
}

// Whether every member was traced, so that the transfer is known apart from the waiting.
static inline bool rh_match_is_whole(const rh_trace_match *match) {
  return match->arrived == match->group->members.count;
}

// Whether no rank can finish such a call before all have started.
static inline bool rh_is_synchronizing(rh_thunk_kind kind) {
  return kind == RH_THUNK_ALL_REDUCE || kind == RH_THUNK_ALL_GATHER ||
         kind == RH_THUNK_REDUCE_SCATTER || kind == RH_THUNK_ALL_TO_ALL;
}

#endif
