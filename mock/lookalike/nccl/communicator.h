// What the files of the look-alike libnccl share.
#ifndef RH_LOOKALIKE_NCCL_COMMUNICATOR_H
#define RH_LOOKALIKE_NCCL_COMMUNICATOR_H

#include "base/element.h"
#include "base/ranges.h"
#include "lookalike/blocking.h"
#include "lookalike/capture.h"

// ncclRedOpCreatePreMulSum's.
typedef struct rh_scaling {
  ncclRedOp_t op;
  ncclDataType_t type;
  const void *on_device; // read when the call runs; else `value` is used
  rh_element value;
} rh_scaling;

// What the ranks of a communicator share.
typedef struct rh_siblings {
  int undestroyed;
  uint64_t captured_calls;
} rh_siblings;

struct ncclComm {
  rh_gpu *gpu;
  int rank;
  int count;
  bool is_nonblocking;
  bool is_finalized;
  bool is_destroyed;
  bool is_stopped;              // by an abort, a revoke or a shrink
  struct rh_assembly *assembly; // the latest that it came to, to be made or to make a child
  ncclResult_t error;           // the asynchronous one
  rh_communicator *ready;       // NULL until all ranks have come
  uint32_t clique;              // its number in the journal
  rh_siblings *siblings;
  uint64_t captured_calls; // in graphs that still exist
  uint32_t splits;
  uint32_t unfinished_splits;
  RH_VECTOR(rh_scaling) scalings;
};

// A call that waits for the end of its group: a rank that joins a communicator, or communication.
typedef struct rh_deferred {
  const char *call;
  ncclComm_t comm;

  ncclUniqueId id;
  ncclComm_t parent;
  ncclComm_t *handle; // NULL for communication
  int color;
  int key;
  rh_device_set survivors; // of a shrink

  rh_operation operation;
  cudaStream_t stream;
  uint32_t branch; // of the stream, once the call is captured
  bool is_scaled;
  rh_scaling scaling;
} rh_deferred;

// Keeps the reason for ncclGetLastError, and yields `result`.
ncclResult_t rh_warn(rh_lookalike *state, ncclResult_t result, const char *reason);

// ncclInvalidArgument for one that is NULL, destroyed or not yet made.
ncclResult_t rh_check_comm(rh_lookalike *state, ncclComm_t comm);

// Makes its calls end where they are, with their outputs undefined.
void rh_stop_comm(rh_lookalike *state, ncclComm_t comm);

// A waiter's `journal`, for an `object` that is a communicator whose assembly may never be whole.
void rh_journal_assembly(rh_lookalike *state, const rh_waiter *waiter);

// Adds to the thread's group.
void rh_defer(rh_lookalike *state, const rh_deferred *deferred);

// Leaves a call that may have deferred something. Outside a group, it is a group of one.
ncclResult_t rh_leave_grouped(rh_lookalike *state, ncclComm_t comm, ncclResult_t result);

// Carry out a group's calls, of either sort.
ncclResult_t rh_join_all(rh_lookalike *state, rh_deferred *calls, size_t count);
ncclResult_t rh_launch_all(rh_lookalike *state, rh_deferred *calls, size_t count);

// Launches calls whose streams are not captured, and strikes them off.
void rh_launch_calls(rh_lookalike *state, rh_deferred *calls, size_t count);

// Checks that the streams of a group's communication can take it.
ncclResult_t rh_check_streams(rh_lookalike *state, const rh_deferred *calls, size_t count);

// Adds the calls whose streams are captured to their graphs, and strikes them off.
void rh_capture_calls(rh_lookalike *state, rh_deferred *calls, size_t count);

static inline ncclResult_t rh_nccl_leave(rh_lookalike *state, ncclResult_t result) {
  return (ncclResult_t)rh_lookalike_leave(state, (int)result);
}

#endif
