// Streams, and the work on them that is not NCCL's.
#ifndef RH_MOCK_LOOKALIKE_CUDART_STREAM_H
#define RH_MOCK_LOOKALIKE_CUDART_STREAM_H

#include "mock/lookalike/allocations.h"
#include "mock/lookalike/cudart/device.h"
#include "mock/lookalike/recorder.h"

// cudaStreamPerThread is the last of the constant handles, after NULL and cudaStreamLegacy.
enum {
  RH_PER_THREAD_HANDLE = 2
};

// Something that the server does when a stream reaches it, and that the stream waits for.
typedef struct rh_stream_callback {
  void (*run)(struct rh_stream_callback *callback);
  bool is_host_function; // the program's own, which a thread of its process runs in place of `run`
  bool finishes_itself;  // by rh_stream_callback_finish, perhaps long after `run`
  rh_nanoseconds hold;   // how long a kernel keeps the stream busy from the start of `run`
  enum cudaGraphNodeType node_type;
  const char *call; // the program's call, or NULL for work that the recording leaves out
  void *to;
  const void *from;
  size_t size;
  bool reads_private;  // `from` is in memory that only the stream's process has
  bool writes_private; // likewise `to`
  int byte;
  rh_type type;
  const void *factor;
  cudaHostFn_t function;
  cudaStreamCallback_t stream_function;
  cudaStream_t handle; // as the program gave it
  void *owned;         // freed afterwards, or with the graph that captured the callback

  rh_lookalike *state;
  rh_client_process *process;
  rh_task task;
  rh_fence *gate;
  struct timespec held_until;
  struct rh_stream_callback *next;
} rh_stream_callback;

// Resolves a handle, or returns NULL if its stream was destroyed. NULL and CUDA's other two
// constant handles are default streams of `gpu`.
cudaStream_t rh_stream_of(rh_lookalike *state, rh_gpu *gpu, cudaStream_t handle);

// Reports a use that races with the launch of a nonblocking NCCL call.
void rh_check_polled(rh_lookalike *state, cudaStream_t stream);

// Call this before enqueuing. The work comes after all that hosts have waited for, and the default
// stream and the blocking ones wait for each other.
void rh_stream_order(rh_lookalike *state, cudaStream_t stream);

// The caller releases the fence.
rh_fence *rh_stream_fence(rh_lookalike *state, cudaStream_t stream);

void rh_stream_wait(rh_lookalike *state, cudaStream_t stream, rh_fence *fence, rh_site site);

// Has `stream` wait for all that `other` has now, on any GPU.
void rh_stream_follow(rh_lookalike *state, cudaStream_t stream, cudaStream_t other);

static inline rh_recorded_event rh_stream_event(cudaStream_t stream, rh_thunk_kind kind) {
  return rh_plain_event(kind, stream->gpu->ordinal, stream->number);
}

// Enqueues the callback, or adds it to the stream's capture, in which case it runs once for each
// launch of the graph. Fails as rh_stream_check does, and then frees what the callback owns.
cudaError_t rh_stream_add_callback(rh_lookalike *state, cudaStream_t stream,
                                   rh_stream_callback callback);

// Enqueues the callback on a stream that is not being captured.
void rh_stream_callback_enqueue(rh_lookalike *state, cudaStream_t stream,
                                rh_stream_callback callback);

// Lets the callback's stream go on, and frees it.
void rh_stream_callback_finish(rh_stream_callback *callback);

// A callback's `run`, which copies `size` bytes.
void rh_copy_bytes(rh_stream_callback *callback);

// Destroys the stream, whose work goes on.
void rh_stream_close(rh_lookalike *state, cudaStream_t stream);

// These block the thread. `call` names the caller in reports.
void rh_stream_synchronize(rh_lookalike *state, cudaStream_t stream, const char *call);
void rh_gpu_synchronize(rh_lookalike *state, rh_gpu *gpu, const char *call);

#endif
