// What a thunk hands to a backend: its arguments, evaluated for one device and iteration.
#ifndef REHEARSE_OPERATION_H
#define REHEARSE_OPERATION_H

#include "rehearse/clique_key.h"
#include "rehearse/thunk.h"

RH_BEGIN_DECLARATIONS

#define RH_SITE_LOOPS 4

// A place in a run: a thunk, and the iterations of the innermost loops around it, innermost first.
typedef struct rh_site {
  const rh_thunk *thunk;
  uint32_t iterations[RH_SITE_LOOPS];
} rh_site;

// Elements of one device's buffer.
typedef struct rh_region {
  void *address; // of the first; NULL if the backend keeps no values for the buffer
  uint64_t count;
  uint64_t offset; // of the first in its buffer
  rh_buffer_use use;
} rh_region;

// The four i64 regions of a ragged all-to-all, in the order of rh_operation's `others`.
enum {
  RH_RAGGED_INPUT_OFFSETS,
  RH_RAGGED_SEND_SIZES,
  RH_RAGGED_OUTPUT_OFFSETS,
  RH_RAGGED_RECV_SIZES,
  RH_RAGGED_REGION_COUNT,
};

#define RH_MAX_VARIABLES 72

typedef struct rh_values rh_values;

// What a fill writes. To keep it past the launch, copy `variables` and point at the copy.
typedef struct rh_fill {
  const rh_values *values;
  const int64_t *variables;
  uint32_t variable_count; // at most RH_MAX_VARIABLES
} rh_fill;

// Lets collectives without communicators of their own match calls: XLA's RendezvousKey, whose
// devices are those of the communicator, and the timeout of its CPU executor.
typedef struct rh_rendezvous {
  rh_run_id run_id;
  uint32_t op_id;
  rh_nanoseconds timeout;
} rh_rendezvous;

typedef enum rh_algorithm {
  RH_ANY_ALGORITHM,
  RH_RING,
  RH_TREE,
  RH_NVLS,
  RH_NVLS_TREE,
  RH_DIRECT, // sends and receives; it and those after it cannot be forced
  RH_PAT,    // parallel aggregated trees
  RH_ALGORITHM_COUNT,
} rh_algorithm;

typedef enum rh_protocol {
  RH_ANY_PROTOCOL,
  RH_LL,
  RH_LL128,
  RH_SIMPLE,
  RH_PROTOCOL_COUNT,
} rh_protocol;

// How NCCL does a transfer. All zero leaves the choice to NCCL.
typedef struct rh_method {
  rh_algorithm algorithm;
  rh_protocol protocol;
} rh_method;

// `batch` products of an `m` by `k` input and an `n` by `k` weight.
typedef struct rh_matmul {
  int64_t m, n, k, batch;
  bool quantizes; // in fp8, the input comes in 16 bits and is converted first
} rh_matmul;

// A fused attention kernel. Queries and keys have `head_size` elements, and values `value_size`.
typedef struct rh_attention {
  int64_t batch, length, kv_length, heads, kv_heads, head_size, value_size;
  int64_t window;    // the most keys that a query sees; 0 for all
  double efficiency; // multiplies its rate
  bool is_causal, is_backward;
  bool is_portable; // it uses only Ampere's instructions
} rh_attention;

typedef enum rh_shape_kind {
  RH_SHAPE_NONE, // only its flops and bytes are known
  RH_SHAPE_MATMUL,
  RH_SHAPE_ATTENTION,
} rh_shape_kind;

// What a compute without a time calculates.
typedef struct rh_kernel_shape {
  rh_shape_kind kind;
  rh_type type;
  bool is_tf32; // its type is f32, but tensor cores multiply it with fewer digits
  union {
    rh_matmul matmul;
    rh_attention attention;
  };
} rh_kernel_shape;

// Valid during the launch only. The runtime has checked ranges, types and counts.
typedef struct rh_operation {
  rh_thunk_kind kind; // one that communicates, or fill, copy, combine or compute
  rh_site site;
  rh_type type;
  rh_reduction op;
  rh_rank peer;   // the root, the peer, or a permute's target, which is negative for none
  uint64_t count; // NCCL's argument: for a gather, scatter or all-to-all, that of one block
  rh_region in;   // empty where this rank reads nothing
  rh_region out;  // empty where it writes nothing
  const rh_region *others; // a compute's slices, or a ragged all-to-all's four
  size_t other_count;
  rh_fill fill;
  rh_nanoseconds time; // the thunk's `time`, or RH_NEVER if that is left to the machine
  double flops;        // these two are the work of a compute that has no time, beside its shape's
  double bytes;
  rh_rendezvous rendezvous;
  rh_method method; // what a collective forces
  rh_kernel_shape shape;
} rh_operation;

// Whether the input overlaps the output in any but NCCL's in-place way, so that a backend has to
// work from a copy of it. `rank` is the caller's.
bool rh_operation_overlaps(const rh_operation *operation, rh_rank rank);

// Computes the elements of `region` into host memory at `destination`.
rh_status rh_fill_write(const rh_fill *fill, rh_type type, const rh_region *region,
                        void *destination);

RH_END_DECLARATIONS

#endif
