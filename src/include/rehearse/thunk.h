// Thunks: the steps of a program. One immutable thunk serves every device and iteration.
#ifndef REHEARSE_THUNK_H
#define REHEARSE_THUNK_H

#include "rehearse/types.h"

RH_BEGIN_DECLARATIONS

// Each row is a kind and its name. docs/format.md says what each does.
// clang-format off
#define RH_THUNK_KINDS(row) \
  row(RH_THUNK_ALL_REDUCE, all_reduce) \
  row(RH_THUNK_REDUCE, reduce) \
  row(RH_THUNK_BROADCAST, broadcast) \
  row(RH_THUNK_ALL_GATHER, all_gather) \
  row(RH_THUNK_REDUCE_SCATTER, reduce_scatter) \
  row(RH_THUNK_ALL_TO_ALL, all_to_all) \
  row(RH_THUNK_RAGGED_ALL_TO_ALL, ragged_all_to_all) \
  row(RH_THUNK_PERMUTE, permute) \
  row(RH_THUNK_SEND, send) \
  row(RH_THUNK_RECV, recv) \
  row(RH_THUNK_GROUP, group) \
  row(RH_THUNK_FILL, fill) \
  row(RH_THUNK_COPY, copy) \
  row(RH_THUNK_COMBINE, combine) \
  row(RH_THUNK_REPLICA_ID, replica_id) \
  row(RH_THUNK_PARTITION_ID, partition_id) \
  row(RH_THUNK_COMPUTE, compute) \
  row(RH_THUNK_SEQUENTIAL, sequential) \
  row(RH_THUNK_REPEAT, repeat) \
  row(RH_THUNK_WHILE, while) \
  row(RH_THUNK_CONDITIONAL, conditional) \
  row(RH_THUNK_RECORD, record) \
  row(RH_THUNK_WAIT, wait) \
  row(RH_THUNK_ASYNC_START, async_start) \
  row(RH_THUNK_ASYNC_DONE, async_done) \
  row(RH_THUNK_SYNC, sync) \
  row(RH_THUNK_SLEEP, sleep) \
  row(RH_THUNK_BARRIER, barrier) \
  row(RH_THUNK_LOCK, lock) \
  row(RH_THUNK_UNLOCK, unlock) \
  row(RH_THUNK_ACQUIRE, acquire) \
  row(RH_THUNK_ABORT, abort) \
  row(RH_THUNK_GRAPH, graph)
// clang-format on

#define RH_THUNK_ENUMERATOR(kind, name) kind,
typedef enum rh_thunk_kind {
  RH_THUNK_KINDS(RH_THUNK_ENUMERATOR) RH_THUNK_KIND_COUNT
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

typedef struct rh_matmul_spec {
  const char *m, *n, *k, *batch, *quantize;
} rh_matmul_spec;

typedef struct rh_attention_spec {
  const char *batch, *length, *heads, *kv_heads, *head_size, *causal, *backward;
  const char *kv_length, *value_size, *window, *portable, *efficiency;
} rh_attention_spec;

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
  rh_matmul_spec matmul;
  rh_attention_spec attention;
  const char *type;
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
