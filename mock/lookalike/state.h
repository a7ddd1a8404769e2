// The look-alike: libcudart and libnccl over the virtual GPUs, for one process. This folder is the
// first of them and all that they share; nccl/ is the second.
//
// Their interface leaves no room for a context, so here alone the project has a global, and ends
// the process when it cannot go on. One lock guards it. Work runs as soon as it can, in whichever
// call made that possible.
#ifndef RH_MOCK_LOOKALIKE_STATE_H
#define RH_MOCK_LOOKALIKE_STATE_H

#include <pthread.h>

#include "base/text.h"
#include "mock/client.h"
#include "mock/engine/fence.h"
#include "real/nccl/abi.h"

typedef struct rh_gpu {
  int ordinal;
  rh_host *host;
  RH_VECTOR(cudaStream_t) streams; // the first is the legacy default stream
  uint32_t stream_count;           // these three name things in the journal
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
  uint64_t serial; // tells it from a later one at the same address
  bool is_managed;
  bool is_registered; // the program's own memory, which it has pinned
  bool is_going;      // a stream will free it
} rh_allocation;

typedef struct rh_lookalike {
  pthread_mutex_t lock;
  pthread_cond_t change;
  rh_arena arena;
  rh_context *context;
  rh_client client;
  rh_engine *engine;
  rh_site sites[RH_THUNK_KIND_COUNT]; // one location for each kind of call
  int gpu_count;
  rh_gpu *gpus;
  rh_map streams_of_threads;            // cudaStreamPerThread, by GPU and thread
  rh_map peer_access;                   // by GPU and peer
  RH_VECTOR(rh_allocation) allocations; // by address
  uint64_t allocation_count;
  struct rh_capture *captures; // that have not ended
  uint64_t capture_count;
  bool is_launching_graph; // which is ordered with the default stream as a whole

  int journal; // negative outside `rehearse exec`
  rh_map journaled_buffers;
  rh_nanoseconds deadline; // on this machine's clock; 0 for none
  uint32_t host_allocation_count;
  bool is_forked;
  bool is_misused;
  bool skips_races;  // so overlapping buffers are no misuse
  uint64_t activity; // counts the calls that change something
  struct rh_waiter *waiters;
  struct rh_stream_callback *callbacks; // whose turn has come
  bool has_callback_thread;
  uint32_t running_actions; // that take their time on other threads

  rh_map formations;
  rh_map connections;
  struct rh_waiting_group *waiting_groups; // oldest first
  bool has_told_of_connections;
  bool is_scenario_connected;
  uint64_t nonblocking_groups;
  uint32_t clique_count;
  uint32_t id_count;
  uint32_t op_count;
  rh_short_string last_warning;
} rh_lookalike;

// Every call starts and ends with these. The first call of all sets the GPUs up. Leaving runs
// whatever work has become ready, and yields `result`.
rh_lookalike *rh_lookalike_enter(void);
int rh_lookalike_leave(rh_lookalike *state, int result);

// Leaves a call that only looked, and so does not count as activity.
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

#define RH_CHECK_OR_EXIT(state, call)          \
  do {                                         \
    const rh_status rh_insisted = (call);      \
    if (rh_failed(rh_insisted))                \
      rh_lookalike_fail((state), rh_insisted); \
  } while (0)

rh_gpu *rh_current_gpu(const rh_lookalike *state);

// rh_lookalike_leave, which also keeps an error for cudaGetLastError.
cudaError_t rh_cuda_leave(rh_lookalike *state, cudaError_t error);

// The allocation that holds `address`, or NULL.
const rh_allocation *rh_find_allocation(const rh_lookalike *state, const void *address);

// False if the bytes start in an allocation and run past its end.
bool rh_fits(const rh_lookalike *state, const void *address, size_t bytes);

// Ends the process unless they fit.
void rh_check_bounds(rh_lookalike *state, const char *call, const void *address, size_t bytes);

#endif
