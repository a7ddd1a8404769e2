#ifndef RH_RUNTIME_JOB_THUNK_H
#define RH_RUNTIME_JOB_THUNK_H

#include "rehearse/executor.h"
#include "runtime/job/program.h"
#include "runtime/job/thunk_arguments.h"

// Where an executor stands in one block.
typedef struct rh_frame {
  const rh_thunk *thunk; // NULL past the end
  uint32_t stage;        // how far that thunk has got; 0 at its start
  int64_t times;
} rh_frame;

typedef enum rh_thunk_place {
  RH_ON_STREAM,  // it enqueues work on its stream, or waits for it
  RH_ON_HOST,    // the host does it, and the executor records it
  RH_ON_NOTHING, // it only arranges other thunks
} rh_thunk_place;

// What one kind of thunk does in each phase. The first two phases are the same on all devices, so
// they run once, as the thunk is added, and declare what each executor then acquires and creates.
typedef struct rh_thunk_class {
  const char *name;
  uint8_t arguments[RH_ARGUMENT_COUNT]; // an rh_argument_rule for each
  rh_thunk_place place;

  // Declares its cliques. May be NULL.
  rh_status (*prepare)(rh_thunk *thunk);

  // Declares its events and any second stream, and reads the arguments of its own. May be NULL.
  rh_status (*initialize)(rh_thunk *thunk, const rh_thunk_spec *spec);

  // Enqueues its work. If it parks the executor or enters a block, it is called again afterwards.
  rh_status (*execute)(rh_executor *executor, const rh_thunk *thunk, rh_frame *frame);
} rh_thunk_class;

// Entries of a class's `arguments`.
#define RH_NEEDS(argument) [RH_ARGUMENT_##argument] = RH_REQUIRED
#define RH_TAKES(argument) [RH_ARGUMENT_##argument] = RH_OPTIONAL

struct rh_thunk {
  rh_thunk_info info;
  const rh_thunk_class *class;
  const rh_block *home;
  rh_thunk *next;

  const rh_expression *when;
  const rh_clique_def *clique_def; // NULL if it has no clique
  uint32_t slot;
  const char *stream_name;
  uint32_t stream;
  uint32_t other_stream; // the one that it waits for
  uint32_t event;
  uint32_t scratch_event;
  bool names_stream;
  const char *subject; // its mutex, or its async pair

  // `in` and `out`, where it has them, are the last of its slices.
  RH_VECTOR(rh_slice) slices;
  const rh_slice *in;
  const rh_slice *out;
  rh_type type;
  bool is_watched;          // for races or undefined elements. See race_candidates.h.
  bool is_tracked;          // for the latter
  bool may_overlap;         // its `in` and `out`, other than in place
  bool shares_communicator; // perhaps, with another stream
  bool is_well_typed;       // if not, reaching it is an error

  rh_reduction op;
  rh_method method;
  const rh_expression *peer; // or root, or `to`
  rh_value_list pairs;
  const rh_values *value;
  const rh_expression *amount; // `time` or `times`
  const rh_expression *flops;
  const rh_expression *bytes;
  const rh_loop *loop; // that its blocks are in
  rh_graph *graph;     // likewise, or NULL
  RH_VECTOR(const rh_block *) blocks;
};

const rh_thunk_class *rh_thunk_class_of(rh_thunk_kind kind);

static inline bool rh_communicates(rh_thunk_kind kind) {
  switch (kind) {
  case RH_THUNK_ALL_REDUCE:
  case RH_THUNK_REDUCE:
  case RH_THUNK_BROADCAST:
  case RH_THUNK_ALL_GATHER:
  case RH_THUNK_REDUCE_SCATTER:
  case RH_THUNK_ALL_TO_ALL:
  case RH_THUNK_RAGGED_ALL_TO_ALL:
  case RH_THUNK_PERMUTE:
  case RH_THUNK_SEND:
  case RH_THUNK_RECV:
    return true;
  default:
    return false;
  }
}

static inline bool rh_is_message(rh_thunk_kind kind) {
  return kind == RH_THUNK_SEND || kind == RH_THUNK_RECV;
}

static inline bool rh_is_rooted(rh_thunk_kind kind) {
  return kind == RH_THUNK_REDUCE || kind == RH_THUNK_BROADCAST;
}

// Whether each rank says for itself where its data goes.
static inline bool rh_is_routed(rh_thunk_kind kind) {
  return kind == RH_THUNK_PERMUTE || kind == RH_THUNK_RAGGED_ALL_TO_ALL;
}

// Calls can meet only if this is the same for them.
static inline rh_thunk_kind rh_kind_to_match(rh_thunk_kind kind) {
  return kind == RH_THUNK_RECV ? RH_THUNK_SEND : kind;
}

// The names that the thunk's arguments may use.
rh_names rh_thunk_names(const rh_thunk *thunk);

// Declares a stream that the thunk enqueues work on or waits for.
rh_status rh_thunk_use_stream(const rh_thunk *thunk, const char *name, uint32_t *stream);

// The `prepare` of every thunk that needs a communicator.
rh_status rh_thunk_request_clique(rh_thunk *thunk);

// The families of thunks, each in the file of that name.
extern const rh_thunk_class rh_communicating_thunks[RH_THUNK_KIND_COUNT];
extern const rh_thunk_class rh_kernel_thunks[RH_THUNK_KIND_COUNT];
extern const rh_thunk_class rh_control_thunks[RH_THUNK_KIND_COUNT];
extern const rh_thunk_class rh_event_thunks[RH_THUNK_KIND_COUNT];
extern const rh_thunk_class rh_graph_thunks[RH_THUNK_KIND_COUNT];
extern const rh_thunk_class rh_host_thunks[RH_THUNK_KIND_COUNT];

#endif
