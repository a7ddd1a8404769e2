// The event record: one thing that a rank issued to its GPU, whichever source reported it.
#ifndef RH_TRACE_EVENT_H
#define RH_TRACE_EVENT_H

#include <assert.h>

#include "runtime/thunks/classes.h"

// This stands for an index or a number that is absent or unknown.
#define RH_NONE UINT32_MAX

// Calls that have no thunk of their own take the kind of the thunk that waits as they do, and are
// told apart by a variant.
typedef enum rh_call_variant {
  RH_CALL_PLAIN,
  RH_CALL_BARRIER, // an all-reduce
  RH_CALL_INIT,    // an all-reduce: the creation of a communicator, which did not end
  RH_CALL_UNKNOWN, // an all-reduce: a torn line or a new name, which agrees with any call
  RH_CALL_GATHER,  // a reduce
  RH_CALL_SCATTER, // a broadcast
} rh_call_variant;

// Bytes of an allocation, which is named as its rank sees it. The name is NULL if there is none.
typedef struct rh_byte_range {
  const char *allocation;
  uint64_t offset;
  uint64_t bytes;
} rh_byte_range;

// What only a source that sees every call of the program knows of one. That source interns them.
typedef struct rh_call_operands {
  const char *name; // of the program's call, where the kind does not tell it; or NULL
  rh_byte_range in;
  rh_byte_range out;
  uint32_t event;          // the CUDA event that is recorded or awaited, or RH_NONE
  uint32_t awaited_stream; // of a wait for all of a stream's work, or RH_NONE
  uint32_t awaited_rank;   // of a wait for another rank's stream, or RH_NONE
  bool is_in_graph;        // it belongs to the rank's latest event of the kind `graph`
} rh_call_operands;

// The arguments of a call. A trace interns them, so equal ones have one address.
typedef struct rh_call_signature {
  rh_thunk_kind kind;
  rh_call_variant variant;
  rh_type type;
  rh_reduction op;
  uint64_t count;   // of the larger of input and output
  uint64_t in, out; // of an uneven call, if the source has them
  uint32_t root;    // or the peer: a position in the group, or RH_NONE for an unknown peer
  bool is_uneven;   // ranks may differ in count
  bool is_untyped;  // the source has no `type`
  const rh_call_operands *operands; // or NULL
} rh_call_signature;

// The furthest state that the source shows. A source that lacks completion understates it.
typedef enum rh_event_state {
  RH_EVENT_ISSUED,
  RH_EVENT_STARTED,
  RH_EVENT_FINISHED,
} rh_event_state;

// Work waits for earlier work on another stream of its rank.
typedef struct rh_stream_edge {
  uint32_t op;    // the index of the awaited work among its rank's
  uint32_t event; // the CUDA event that carries the wait, or RH_NONE if it is for the whole stream
} rh_stream_edge;

// When work ran and what it waited for. The calls of one kernel share it.
typedef struct rh_event_timing {
  rh_nanoseconds called;   // the host entered its call
  rh_nanoseconds launched; // the GPU could know of it
  rh_nanoseconds started;
  rh_nanoseconds finished;
  rh_stream_edge *waits;
  uint32_t wait_count;
} rh_event_timing;

typedef struct rh_trace_event {
  const rh_call_signature *signature;
  struct rh_trace_group *group;  // its communicator, or NULL if it has none or that is unknown
  const char *location;          // the user's "file:line", or NULL
  const rh_event_timing *timing; // NULL unless the source shows when it ran
  struct rh_trace_match *match;  // NULL if it is left out
  struct rh_trace_event *next_in_match; // or NULL
  uint64_t sequence;                    // a collective's number in its group, the same on all ranks
  uint32_t rank;
  uint32_t stream;
  uint32_t launch;        // neighbours with the same number are one NCCL group
  uint32_t position : 24; // of its rank in the group
  rh_event_state state : 2;
  bool is_batched : 1; // it was launched together with others
  bool may_join : 1;   // the source does not say whether it was launched with the call before
} rh_trace_event;

static inline bool rh_event_is_message(const rh_trace_event *event) {
  return rh_is_message(event->signature->kind);
}

static inline bool rh_event_is_finished(const rh_trace_event *event) {
  return event->state == RH_EVENT_FINISHED;
}

static inline void rh_event_set_position(rh_trace_event *event, uint32_t position) {
  assert(position <= RH_MAX_DEVICES);
  event->position = position & 0xffffffU;
}

// A state only moves forward, whatever the order in which evidence of it comes.
static inline void rh_event_advance(rh_trace_event *event, rh_event_state state) {
  if (state > event->state)
    event->state = state;
}

// Returns the thunk's name, or the variant's if there is one.
const char *rh_call_name(const rh_call_signature *signature);

// Whether the call applies its `op`.
bool rh_call_reduces(const rh_call_signature *signature);

// Whether its `count` is made of one block for each rank.
bool rh_call_has_blocks(const rh_call_signature *signature);

// Whether NCCL can match the two. Calls that only move bytes may differ in type.
bool rh_call_signatures_agree(const rh_call_signature *a, const rh_call_signature *b);

#endif
