// The look-alike's server: CUDA and NCCL over the virtual GPUs, for all the processes of a program.
// Their calls are in cudart/ and nccl/, and this folder has what those share.
//
// Their interface leaves no room for a context, so here alone the project has a global, and stops a
// thread when it cannot go on. One lock guards that global, and a call holds it unless it waits.
// Work runs as soon as it can, in whichever call made that possible.
#ifndef RH_MOCK_LOOKALIKE_STATE_H
#define RH_MOCK_LOOKALIKE_STATE_H

#include <pthread.h>
#include <sys/types.h>

#include "base/text.h"
#include "import/recording/recording.h"
#include "mock/client.h"
#include "mock/engine/fence.h"
#include "mock/lookalike/options.h"
#include "mock/lookalike/served.h"

// An operation's `in` and `out` count elements, so they name these buffers, which the race detector
// ignores. It reads the same accesses in bytes from the operation's `others`.
enum {
  RH_UNWATCHED_INPUT,
  RH_UNWATCHED_OUTPUT,
  RH_UNWATCHED_BUFFERS
};

// What the processes that use a device share.
typedef struct rh_gpu_in_common {
  rh_virtual_host *spare_host; // until a process uses it
  uint32_t stream_count;       // these three number things in the recording
  uint32_t event_count;
  uint32_t allocation_count;
  uint64_t bytes_in_use;
} rh_gpu_in_common;

// A device as one process has it, which CUDA calls a context.
typedef struct rh_gpu {
  int ordinal; // among all devices
  int index;   // among those that the process sees
  rh_gpu_in_common *device;
  struct rh_client_process *process;
  rh_host *host;
  RH_VECTOR(cudaStream_t) streams; // the first is the legacy default stream
  uint32_t connecting_calls;       // that wait for their peers before they are launched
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

// What an adapter says of a call. Either may be NULL.
typedef struct rh_call_origin {
  const char *name;
  const char *source;
} rh_call_origin;

// The processes that a launcher has started together.
typedef struct rh_launch {
  int world_size;
  bool is_mpi;
  rh_map ranks; // that have connected
} rh_launch;

typedef struct rh_long_text {
  char text[512];
} rh_long_text;

typedef struct rh_lookalike {
  pthread_mutex_t lock;
  rh_lookalike_options options;
  rh_arena arena;
  rh_map texts;
  rh_context *context;
  rh_client client;
  rh_engine *engine;                  // NULL until the first call
  rh_site sites[RH_THUNK_KIND_COUNT]; // for work that the recording leaves out
  rh_gpu_in_common *devices;
  rh_map streams_of_threads; // cudaStreamPerThread, by GPU and thread
  rh_map peer_access;        // by GPU and peer
  uint64_t mapped_bytes;
  uint64_t allocation_count;
  uint64_t capture_count;
  bool is_launching_graph; // which is ordered with the default stream as a whole

  rh_recording recording;
  rh_arena recording_arena; // `exec` uses it without the lock, once the run is over
  rh_call_origin origin;    // of the call whose events are being recorded
  bool is_recording_graph;
  bool is_diagnosed;

  uint32_t calls_under_way;
  uint64_t activity;      // counts the calls that change something
  uint64_t idle_activity; // what that has been since `idle_since`, on this machine's clock
  rh_nanoseconds idle_since;
  struct rh_waiter *waiters;
  uint32_t running_callbacks; // kernels that hold their streams for a time

  RH_VECTOR(struct rh_client_process *) live_processes;
  RH_VECTOR(const struct rh_client_process *) early_leavers; // that went while others ran
  const struct rh_client_process *failed;                    // the first that did
  const struct rh_client_process *terminated;                // the first that a launcher ended
  const char *reported_failure;                              // the words of the one that failed
  rh_nanoseconds failed_at;                                  // when that one went, or 0
  rh_launch launch;
  int hangups;           // an epoll of the processes' sockets, or 0 until the first has come
  bool has_unknown_exit; // one that made a communicator ended without exit()
  bool follows_unknown_exit;

  bool is_over;
  rh_outcome outcome;
  rh_long_text cause;
  rh_long_text misuse;
  rh_string_builder notes; // on the threads that were stuck
  const char *doubt;       // why an adapter ended the run as inconclusive

  rh_map rendezvous;
  rh_map barriers;
  rh_map joined_cliques;
  uint32_t open_meetings; // that a process which has made no call yet could come to
  rh_map connections;
  struct rh_waiting_group *waiting_groups; // oldest first
  bool has_explained_connections;
  uint64_t nonblocking_groups;
  uint32_t id_count;
  uint32_t op_count;
} rh_lookalike;

rh_lookalike *rh_lookalike_state(void);

// Sets the engine and the devices up, unless that is done.
rh_status rh_lookalike_open(rh_lookalike *state);

// Runs the work that is ready, and counts as activity.
void rh_lookalike_advance(rh_lookalike *state);

// Does that as a call ends, and returns `result`. A call that changes nothing just returns.
int rh_lookalike_leave(rh_lookalike *state, int result);

// Ends the run, as `outcome` and with a message, and stops this thread.
_Noreturn void rh_lookalike_end(rh_lookalike *state, rh_outcome outcome, const char *format, ...)
    RH_PRINTF(3, 4);

// Releases the lock, tells the thread's caller that its call will not return, and sleeps for ever.
_Noreturn void rh_lookalike_stop_thread(rh_lookalike *state);

// Gives one lasting copy for equal texts, and NULL for none or an empty one.
const char *rh_keep_text(rh_lookalike *state, const char *text);

// Starts a thread that nothing joins.
rh_status rh_start_thread(void *(*run)(void *), void *argument);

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

// These two tell the race detector of orderings, by the addresses of streams' queues, events and
// the like. Whatever has finished before `earlier` has also finished before `later`.
static inline void rh_happens_before(rh_lookalike *state, const void *earlier, const void *later) {
  RH_CHECK_OR_EXIT(state, rh_race_detector_happens_before(&state->client.races, earlier, later));
}

// This is the same, but `later` first forgets what it came after.
static inline void rh_snapshot_order(rh_lookalike *state, const void *earlier, const void *later) {
  RH_CHECK_OR_EXIT(state, rh_race_detector_snapshot(&state->client.races, earlier, later));
}

#endif
