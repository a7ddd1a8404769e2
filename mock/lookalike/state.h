// The look-alike: libcudart and libnccl over the virtual GPUs, for one process. The two libraries
// are cudart/ and nccl/, and this folder has what they share.
//
// Their interface leaves no room for a context, so here alone the project has a global, and ends
// the process when it cannot go on. One lock guards that global. Work runs as soon as it can, in
// whichever call made that possible.
#ifndef RH_MOCK_LOOKALIKE_STATE_H
#define RH_MOCK_LOOKALIKE_STATE_H

#include <pthread.h>
#include <sys/types.h>

#include "base/text.h"
#include "mock/client.h"
#include "mock/engine/fence.h"
#include "real/nccl/abi.h"

// An operation's `in` and `out` count elements, so they name these buffers, which the race detector
// ignores. It reads the same accesses in bytes from the operation's `others`.
enum {
  RH_UNWATCHED_INPUT,
  RH_UNWATCHED_OUTPUT,
  RH_UNWATCHED_BUFFERS
};

typedef struct rh_gpu {
  int ordinal;
  rh_host *host;
  RH_VECTOR(cudaStream_t) streams; // the first is the legacy default stream
  uint32_t stream_count;           // these three number things in the recording
  uint32_t event_count;
  uint32_t allocation_count;
  uint64_t bytes_in_use;
  uint32_t connecting_calls; // that wait for their peers before they are launched
} rh_gpu;

struct CUstream_st {
  rh_virtual_stream *queue;
  rh_gpu *gpu;
  uint32_t number;
  bool is_blocking; // it is ordered with the legacy default stream
  bool is_destroyed;
  struct rh_capture *capture; // NULL unless it is being captured
  uint32_t branch;            // its number in that capture

  // Its work is counted, so that what was waited for once is not waited for again.
  uint64_t work;
  uint64_t work_known_to_hosts;
  uint64_t work_awaited_by_legacy; // by the legacy default stream
  uint64_t legacy_work_awaited;    // by this one

  // The latest nonblocking group that used it: `thread` must leave the stream alone while
  // `*unpolled_group` is `group`.
  const uint64_t *unpolled_group;
  uint64_t group;
  pthread_t thread;
};

typedef struct rh_allocation {
  char *start;
  size_t bytes;
  rh_gpu *gpu; // NULL for pinned host memory
  uint32_t number;
  uint32_t buffer; // its number in the race detector
  uint64_t serial; // tells it from a later one at the same address
  bool is_managed;
  bool is_registered; // the program's own memory, which it has pinned
  bool is_being_freed;
} rh_allocation;

typedef struct rh_lookalike {
  pthread_mutex_t lock;
  pthread_cond_t change;
  rh_arena arena;
  rh_context *context;
  rh_client client;
  rh_engine *engine;
  rh_site sites[RH_THUNK_KIND_COUNT]; // for work that the recording leaves out
  int gpu_count;
  rh_gpu *gpus;
  rh_map streams_of_threads;            // cudaStreamPerThread, by GPU and thread
  rh_map peer_access;                   // by GPU and peer
  RH_VECTOR(rh_allocation) allocations; // by address
  uint64_t allocation_count;
  struct rh_capture *captures; // that have not ended
  uint64_t capture_count;
  bool is_launching_graph; // which is ordered with the default stream as a whole

  int recording; // its descriptor, which is negative outside `rehearse exec`
  off_t recording_start;
  uint32_t event_count;
  bool is_recording_graph;
  bool is_diagnosed;
  int exit_status;
  rh_nanoseconds deadline; // on this machine's clock; 0 for none
  uint32_t host_allocation_count;
  bool is_forked;
  bool is_misused;
  bool finds_races;  // only under `rehearse exec`
  uint64_t activity; // counts the calls that change something
  struct rh_waiter *waiters;
  struct rh_stream_callback *callbacks; // host functions that are ready to run
  bool has_callback_thread;
  uint32_t running_callbacks; // on other threads

  rh_map rendezvous;
  rh_map connections;
  struct rh_waiting_group *waiting_groups; // oldest first
  bool has_explained_connections;
  bool is_scenario_connected;
  uint64_t nonblocking_groups;
  uint32_t clique_count;
  uint32_t id_count;
  uint32_t op_count;
  rh_short_string last_warning;
} rh_lookalike;

extern _Thread_local bool rh_is_callback_thread;

// Every call starts and ends with these. The first call of all sets the GPUs up. Leaving runs
// whatever work has become ready, and returns `result`.
rh_lookalike *rh_lookalike_enter(void);
int rh_lookalike_leave(rh_lookalike *state, int result);

// Leaves a call that changed nothing, and so does not count as activity.
int rh_lookalike_leave_unchanged(rh_lookalike *state, int result);

// Runs the work that is ready, in mid-call.
void rh_lookalike_advance(rh_lookalike *state);

// Ends the process, as `outcome` and with a message.
_Noreturn void rh_lookalike_end(rh_lookalike *state, rh_outcome outcome, const char *format, ...)
    RH_PRINTF(3, 4);

// Reports what CUDA or NCCL would not notice, but whose effect is undefined. The program goes on,
// as it might on a GPU, and `rehearse exec` fails it. Only the first is reported.
void rh_lookalike_misuse(rh_lookalike *state, const char *format, ...) RH_PRINTF(2, 3);

_Noreturn void rh_lookalike_fail(rh_lookalike *state, rh_status status);

#define RH_CHECK_OR_EXIT(state, call)         \
  do {                                        \
    const rh_status rh_checked = (call);      \
    if (rh_failed(rh_checked))                \
      rh_lookalike_fail((state), rh_checked); \
  } while (0)

cudaStream_t rh_stream_open(rh_lookalike *state, rh_gpu *gpu, bool is_blocking);

// Returns the time on the clock of the engine's ops.
static inline rh_nanoseconds rh_lookalike_time(const rh_lookalike *state) {
  return rh_engine_stamp(state->engine, 0);
}

// These three tell the race detector of orderings, by the addresses of streams' queues, events and
// the like. Whatever has finished before `earlier` has also finished before `later`.
static inline void rh_happens_before(rh_lookalike *state, const void *earlier, const void *later) {
  RH_CHECK_OR_EXIT(state, rh_race_detector_happens_before(&state->client.races, earlier, later));
}

// This is the same, but `later` first forgets what it came after.
static inline void rh_snapshot_order(rh_lookalike *state, const void *earlier, const void *later) {
  RH_CHECK_OR_EXIT(state, rh_race_detector_snapshot(&state->client.races, earlier, later));
}

// A thread has seen `awaited` finish. How the program orders its threads is not visible, so all of
// them are taken to know that. `state` stands for them all.
static inline void rh_hosts_learn(rh_lookalike *state, const void *awaited) {
  rh_happens_before(state, awaited, state);
}

#endif
