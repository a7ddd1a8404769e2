// Thunks: the steps of a program. One immutable thunk serves every device and iteration.
#ifndef REHEARSE_THUNK_H
#define REHEARSE_THUNK_H

#include "rehearse/types.h"

RH_BEGIN_DECLARATIONS

// docs/format.md says what each does.
typedef enum rh_thunk_kind {
  RH_THUNK_ALL_REDUCE,
  RH_THUNK_REDUCE,
  RH_THUNK_BROADCAST,
  RH_THUNK_ALL_GATHER,
  RH_THUNK_REDUCE_SCATTER,
  RH_THUNK_ALL_TO_ALL,
  RH_THUNK_RAGGED_ALL_TO_ALL,
  RH_THUNK_PERMUTE,
  RH_THUNK_SEND,
  RH_THUNK_RECV,
  RH_THUNK_GROUP,
  RH_THUNK_FILL,
  RH_THUNK_COPY,
  RH_THUNK_COMBINE,
  RH_THUNK_REPLICA_ID,
  RH_THUNK_PARTITION_ID,
  RH_THUNK_COMPUTE,
  RH_THUNK_SEQUENTIAL,
  RH_THUNK_REPEAT,
  RH_THUNK_WHILE,
  RH_THUNK_CONDITIONAL,
  RH_THUNK_RECORD,
  RH_THUNK_WAIT,
  RH_THUNK_ASYNC_START,
  RH_THUNK_ASYNC_DONE,
  RH_THUNK_SYNC,
  RH_THUNK_SLEEP,
  RH_THUNK_BARRIER,
  RH_THUNK_LOCK,
  RH_THUNK_UNLOCK,
  RH_THUNK_ACQUIRE,
  RH_THUNK_ABORT,
  RH_THUNK_GRAPH,
  RH_THUNK_KIND_COUNT,
} rh_thunk_kind;

typedef struct rh_texts {
  const char *const *items;
  size_t count;
} rh_texts;

// The contents of a buffer. Set one of the three.
typedef struct rh_values_spec {
  const char *expression;     // `i` is the element's index in its buffer
  rh_texts list;              // the same on each device
  const rh_texts *per_device; // in flattened-id order
  size_t device_count;
} rh_values_spec;

// A thunk's arguments, written as in a scenario file: numbers are expressions such as "rank + 1",
// and data are slices such as "x[0:n]". Leave zero what the kind does not take. Texts are copied.
typedef struct rh_thunk_spec {
  rh_thunk_kind kind;
  uint32_t line; // shown in reports
  const char *name;
  const char *when;
  const char *stream;
  const char *clique;
  const char *label;
  const char *in;
  const char *out;
  rh_reduction op;
  const char *root;
  const char *peer;
  const char *to;
  rh_texts pairs; // from, to, from, to...
  const char *input_offsets;
  const char *send_sizes;
  const char *output_offsets;
  const char *recv_sizes;
  rh_values_spec value;
  const char *time;
  const char *flops;
  const char *bytes;
  rh_texts reads;  // compute's `in`
  rh_texts writes; // compute's `out`
  const char *times;
  const char *as;
  const char *buffer;
  const char *event;
  const char *wait_for; // `for`
  const char *mutex;
  const char *algorithm;
  const char *protocol;
  const char *source;
} rh_thunk_spec;

typedef struct rh_thunk rh_thunk;

// Thunks in order: a program, a loop's body or a branch.
typedef struct rh_block rh_block;

// Appends a thunk, which the block's job owns. `thunk` may be NULL.
rh_status rh_block_add(rh_block *block, const rh_thunk_spec *spec, rh_thunk **thunk);

// Gives a thunk its `do`, or a conditional its next branch.
rh_status rh_thunk_add_block(rh_thunk *thunk, rh_block **block);

const char *rh_thunk_kind_name(rh_thunk_kind kind);

// What reports say of a thunk. Texts that do not apply are NULL.
typedef struct rh_thunk_info {
  rh_thunk_kind kind;
  uint32_t index; // in its job, in the order added
  uint32_t line;
  const char *program;
  const char *name;
  const char *clique;
  const char *label;
  const char *source; // such as "train.py:27": its own, or that of the nearest thunk around it
} rh_thunk_info;

const rh_thunk_info *rh_thunk_get_info(const rh_thunk *thunk);

typedef enum rh_access {
  RH_READ = 1,
  RH_WRITE = 2,
  RH_READ_WRITE = RH_READ | RH_WRITE,
} rh_access;

// A buffer that a thunk touches. Which elements depends on the device: see rh_region.
typedef struct rh_buffer_use {
  uint32_t buffer; // in its job, in the order added
  rh_access access;
} rh_buffer_use;

// The thunk's own uses, not those of its blocks.
size_t rh_thunk_use_count(const rh_thunk *thunk);
rh_buffer_use rh_thunk_use(const rh_thunk *thunk, size_t index);

RH_END_DECLARATIONS

#endif
