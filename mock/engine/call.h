// Calls and launches, the units of work on a virtual GPU. engine.h defines them, and follows one
// call through its life.
#ifndef RH_MOCK_ENGINE_CALL_H
#define RH_MOCK_ENGINE_CALL_H

#include "mock/engine/engine.h"
#include "runtime/thunks/classes.h"

typedef struct rh_queue_entry {
  rh_call *launch;
  struct rh_queue_entry *next;
} rh_queue_entry;

// What matched calls must agree on.
typedef struct rh_signature {
  rh_thunk_kind kind;
  rh_type type;
  rh_reduction op;
  int32_t root;
  uint64_t count;
  rh_method method;
} rh_signature;

struct rh_operand {
  void *address;
  uint64_t count;
  uint64_t offset;

  // The shadow state of its buffer, which observers set in `operand_bound`, or NULL.
  struct rh_interval_map *undefined;
  struct rh_roundings *roundings;
};

// The arguments that only a fill or a ragged all-to-all has.
typedef union rh_operand_extra {
  struct {
    rh_fill fill;
    rh_region region;
    int64_t variables[RH_MAX_VARIABLES];
  };
  const int64_t *tables[RH_RAGGED_REGION_COUNT];
} rh_operand_extra;

// The memory that a call works on.
typedef struct rh_operands {
  rh_operand in;
  rh_operand out;
  bool overlaps; // see rh_operation_overlaps
  rh_operand_extra *extra;
} rh_operands;

// The operands of every call whose buffers have neither memory nor shadow state.
extern const rh_operands rh_no_operands;

// The parts of a GPU that a kernel uses when it is alone. All of one is RH_WHOLE_SHARE.
typedef struct rh_gpu_share {
  uint32_t sms;
  uint32_t memory; // of the bandwidth
} rh_gpu_share;

#define RH_WHOLE_SHARE (1U << 30)

struct rh_call {
  rh_op op; // as it will be recorded
  rh_signature signature;
  rh_rank peer;
  bool is_finished;
  bool is_on_stream; // it has the launch's entry in that queue
  bool is_on_communicator;
  bool is_eager_message : 1; // see eager_send.h
  bool is_watched : 1;       // by observers
  bool may_connect : 1;      // see connections.h
  bool has_queue_entry : 1;  // in the launch queue; of a graph's launches, only the last has one
  union {
    const rh_operands *operands;
    rh_operands *own_operands;
  };
  rh_virtual_stream *stream;
  rh_virtual_communicator *communicator;
  rh_call *launch;
  rh_call *sibling;
  rh_nanoseconds duration; // a kernel's, or the one given for a transfer, which may be RH_NEVER
  union {
    rh_fence *awaited; // a wait's
    rh_match *match;   // a collective's, once started; a send's or receive's, once paired
  };
  union {
    rh_call *next_message; // while a send or receive waits
    rh_call *source;       // of a permute, once its match is complete
  };

  // The rest is undefined until it is needed, and most calls of a group never touch it.
  rh_queue_entry on_stream;
  rh_fence *fence_after;
  rh_queue_entry on_communicator;

  // A launch is represented by its first call, which alone uses these fields.
  uint32_t queues_blocking; // the queues on which it is not yet first
  uint32_t unfinished;
  rh_caused_time start;
  rh_caused_time latest_end; // of its calls so far
  rh_task end;               // any call's, if it is aborted

  // For the timing model's own use.
  union {
    rh_gpu_share share;                // of a kernel, until it starts
    struct rh_running_kernel *running; // from then on
    uint32_t channels;                 // of calls that have started
  };
};

// NCCL drops a collective of no elements, unless it runs that as sends and receives.
static inline bool rh_is_dropped(const rh_operation *operation) {
  return operation->count == 0 && !rh_is_message(operation->kind) && !rh_is_routed(operation->kind);
}

// A dropped call costs its host a launch, and never joins the stream.
void rh_host_drop_call(rh_virtual_host *host);

// Entries of the backend and collectives tables.
rh_status rh_launch_kernel(rh_stream *stream, const rh_operation *operation);
rh_status rh_launch_wait(rh_stream *stream, rh_event *event, const rh_site *site);
rh_status rh_record_event(rh_stream *stream, rh_event *event);
rh_status rh_begin_graph(rh_stream *stream, const rh_site *site, bool may_replay,
                         bool *has_launched);
rh_status rh_end_graph(rh_stream *stream);
rh_status rh_launch_call(rh_communicator *communicator, rh_stream *stream,
                         const rh_operation *operation);

// The call's operands must not be rh_no_operands.
void rh_call_release_operands(rh_engine *engine, rh_call *call);

void rh_launch_free(rh_engine *engine, rh_call *launch);

// Puts a launch, whose calls are linked by `sibling`, on its queues.
rh_status rh_launch_enqueue(rh_engine *engine, rh_call *launch);

// Starts the calls of a launch that is first on all its queues.
rh_status rh_launch_start_calls(rh_engine *engine, rh_call *launch);

// Records the call as ending now. If it is its launch's last, what was queued behind moves up.
rh_status rh_call_finish(rh_engine *engine, rh_call *call, rh_path_node *cause);

// Makes a started call end at `time` without its match. If its communicator is aborted, that leaves
// its output undefined.
rh_status rh_call_cut_short(rh_engine *engine, rh_call *call, rh_nanoseconds time);

// Does a kernel's work and finishes it. The task is its `end`.
rh_status rh_kernel_end(rh_engine *engine, rh_task *task);

// Adds the call, which ends now, to the critical path. The node is NULL if no path is kept.
static inline rh_status rh_call_add_path_node(rh_engine *engine, const rh_call *call,
                                              rh_path_node **node) {
  return rh_critical_path_add(&engine->state.critical_path, &call->op.site, call->op.device,
                              call->launch->start, engine->state.now, node);
}

// ncclGroupStart and ncclGroupEnd. Groups do not nest.
static inline void rh_group_begin(rh_virtual_host *host) {
  host->group_end = &host->group;
}
rh_status rh_group_end(rh_virtual_host *host);

// The first unfinished call of a stream that has work.
static inline const rh_call *rh_stream_current_call(const rh_virtual_stream *stream) {
  const rh_call *call = stream->queue.first->launch;
  while (call->is_finished)
    call = call->sibling;
  return call;
}

static inline bool rh_call_is_message(const rh_call *call) {
  return rh_is_message(call->signature.kind);
}

#endif
