// What the files of the look-alike's NCCL share.
#ifndef RH_MOCK_LOOKALIKE_NCCL_COMMUNICATOR_H
#define RH_MOCK_LOOKALIKE_NCCL_COMMUNICATOR_H

#include "base/device_ranges.h"
#include "base/element.h"
#include "mock/lookalike/cudart/capture.h"
#include "mock/lookalike/diagnosis.h"
#include "mock/lookalike/waits.h"
#include "runtime/job/thunk.h"

// A reduction that ncclRedOpCreatePreMulSum made.
typedef struct rh_premul_op {
  ncclRedOp_t op;
  ncclDataType_t type;
  const void *on_device; // read when the call runs; else `value` is used
  rh_element value;
} rh_premul_op;

// What the ranks of a communicator share.
typedef struct rh_comm_shared {
  ncclComm_t *ranks;
  bool has_stopped_rank;
  rh_map locals; // by process
} rh_comm_shared;

// What its ranks in one process share.
typedef struct rh_comm_local {
  int undestroyed;
  uint64_t captured_calls;
} rh_comm_local;

enum {
  RH_TUNED_FUNCTIONS = 5
};

// What NCCL_ALGO and NCCL_PROTO leave to each collective, as sets of bits.
typedef struct rh_tuning {
  uint8_t algorithms[RH_TUNED_FUNCTIONS];
  uint8_t protocols[RH_TUNED_FUNCTIONS];
} rh_tuning;

struct ncclComm {
  rh_gpu *gpu;
  int rank;
  int count;
  bool is_nonblocking;
  bool is_finalized;
  bool is_destroyed;
  bool is_stopped;                       // by an abort or a revoke
  struct rh_comm_rendezvous *rendezvous; // its latest: its own, or that of a child
  ncclResult_t error;                    // the asynchronous one
  rh_communicator *ready;                // NULL until all ranks have come
  uint32_t clique;                       // its number in the recording
  rh_comm_shared *shared;
  rh_comm_local *local;
  uint64_t captured_calls; // in graphs that still exist
  uint32_t splits;
  uint32_t unfinished_splits;
  RH_VECTOR(rh_premul_op) premul_ops;
  rh_tuning tuning;
  cudaStream_t latest_stream; // of its latest launch, or NULL
  uint64_t latest_work;       // of that stream, up to the launch

  bool has_collective_connections; // it has made its first collective, or was connected when it was
                                   // made
  bool has_peer_connections;       // it has made an all-to-all, or its messages need no connection
  uint32_t connected_peers;        // one for each peer and direction that it has used
  uint32_t windows;
  uint32_t waiting_calls; // in groups that wait for connections

  // The number of its nonblocking group until a poll has seen that end, else 0. The communicators
  // of the group form a ring.
  uint64_t unpolled_group;
  ncclComm_t next_in_group;
};

typedef enum rh_grouped_kind {
  RH_GROUPED_COMMUNICATION,
  RH_GROUPED_JOINING, // a rank that joins a communicator
  RH_GROUPED_WINDOW,
  RH_GROUPED_ENDING, // a finalize, revoke or destroy
  RH_GROUPED_ABORT
} rh_grouped_kind;

// A call that waits for the end of its group.
typedef struct rh_grouped_call {
  const char *call;
  rh_grouped_kind kind;
  ncclComm_t comm; // NULL once communication is launched
  rh_call_origin origin;

  ncclUniqueId id;
  ncclComm_t parent;
  ncclComm_t *handle; // in the process's memory
  int color;
  int key;
  rh_device_set members; // of a shrink, or of an adapter's communicator
  const char *name;      // of the latter

  rh_operation operation;
  rh_region accesses[2]; // the operation's `others`
  cudaStream_t stream;
  uint32_t branch; // of the stream, once the call is captured
  bool is_scaled;
  bool is_undefined; // its buffers overlap, so its output is undefined
  rh_premul_op premul_op;
  bool reads_private;  // its input is in memory that only its process has
  bool writes_private; // likewise its output
  void *staged_input;
  void *private_output;

  bool cuts_calls; // an abort that found calls unfinished
} rh_grouped_call;

static inline bool rh_is_communication(const rh_grouped_call *call) {
  return call->kind == RH_GROUPED_COMMUNICATION && call->comm;
}

// Keeps the reason for ncclGetLastError, and returns `result`.
ncclResult_t rh_warn_process(rh_client_process *process, ncclResult_t result, const char *reason);

static inline ncclResult_t rh_warn(ncclResult_t result, const char *reason) {
  return rh_warn_process(rh_this_process(), result, reason);
}

// Does the same for a mistake that NCCL reports only if the timing is right, and that hangs or
// races if not. `rehearse exec` fails the program even if that ignores the result.
ncclResult_t rh_warn_of_misuse(rh_lookalike *state, ncclResult_t result, const char *reason);

// Returns ncclInvalidArgument for a communicator that is NULL, destroyed, not yet made, or still to
// be polled.
ncclResult_t rh_check_comm(rh_lookalike *state, ncclComm_t comm);

// Aborts the communicator's calls and waits for their end. The communicator stays usable.
void rh_interrupt_comm(rh_lookalike *state, ncclComm_t comm, const char *call);

// Returns whether a finalize, revoke or destroy of the communicator still has to wait.
bool rh_is_ending(ncclComm_t comm);

// Returns whether ncclGetUniqueId gave this id.
bool rh_is_known_id(const rh_lookalike *state, const ncclUniqueId *id);

// What an adapter's ranks meet by. The devices last for the call.
typedef struct rh_named_members {
  const char *name;
  rh_device_set devices;
  int position; // of the caller
  rh_key key;
} rh_named_members;

// Returns false unless the devices, which are in the caller's memory, exist, differ and include its
// own.
bool rh_read_members(rh_lookalike *state, const char *name, const int *devices, int count,
                     rh_named_members *members);

rh_device_set rh_keep_devices(rh_lookalike *state, const rh_device_set *devices);

// Reads the environment for a new communicator.
ncclResult_t rh_read_environment(rh_lookalike *state, ncclComm_t comm);

// Returns ncclInvalidUsage if no algorithm is left for the call.
ncclResult_t rh_check_tuning(const rh_grouped_call *call);

// These three record what a communicator waits for, if that may never come: the rest of its ranks,
// its peers' first calls, or its own calls and graphs. The waiter's `object` is the communicator.
void rh_record_rendezvous(rh_lookalike *state, const rh_waiter *waiter);
void rh_record_connections(rh_lookalike *state, const rh_waiter *waiter);
void rh_record_ending(rh_lookalike *state, const rh_waiter *waiter);

// Records the communication of a group that is for one GPU, and gives each call its site.
void rh_record_calls(rh_lookalike *state, const rh_gpu *gpu, rh_grouped_call *calls, size_t count);

static inline rh_recorded_event rh_comm_event(ncclComm_t comm, rh_thunk_kind kind,
                                              uint32_t clique) {
  rh_recorded_event event = rh_plain_event(kind, comm->gpu->ordinal, RH_NONE);
  event.clique = clique;
  return event;
}

// Adds a call to the thread's group.
void rh_group_add(rh_lookalike *state, const rh_grouped_call *call);

// Leaves a call that may have deferred something. Outside a group, it is a group of one.
ncclResult_t rh_leave_grouped(rh_lookalike *state, ncclComm_t comm, ncclResult_t result);

// Each runs a group's calls of its kind, and waits for them if the group `blocks`.
ncclResult_t rh_join_all(rh_lookalike *state, rh_grouped_call *calls, size_t count, bool blocks);
ncclResult_t rh_connect_all(rh_lookalike *state, rh_grouped_call *calls, size_t count, bool blocks);
void rh_end_all(rh_lookalike *state, const rh_grouped_call *calls, size_t count, bool blocks);

// Launches the groups whose connections are made, and drops those that an abort has ended.
void rh_resume_groups(rh_lookalike *state, bool follows_abort);

// Checks a group's communication before it connects, and launches or captures it afterwards.
ncclResult_t rh_check_calls(rh_lookalike *state, const rh_grouped_call *calls, size_t count);
ncclResult_t rh_launch_all(rh_lookalike *state, rh_grouped_call *calls, size_t count);

// Launches calls whose streams are not captured, and clears their `comm`.
void rh_launch_calls(rh_lookalike *state, rh_grouped_call *calls, size_t count);

// Checks that the streams of a group's communication can take it.
ncclResult_t rh_check_streams(rh_lookalike *state, const rh_grouped_call *calls, size_t count);

// Adds the calls whose streams are captured to their graphs, and clears their `comm`.
void rh_capture_calls(rh_lookalike *state, rh_grouped_call *calls, size_t count);

static inline ncclResult_t rh_nccl_leave(rh_lookalike *state, ncclResult_t result) {
  return (ncclResult_t)rh_lookalike_leave(state, (int)result);
}

#endif
