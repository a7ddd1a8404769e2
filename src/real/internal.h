// The state that the files of the real backend share.
//
// The runtime is not thread-safe, so one lock guards it and all that is here. A host thread holds
// the lock except while it waits or calls the driver, which is where all the time goes.
//
// These invariants are asserted:
// 1. A timed op is in at most one list: its stream's pending ops or free ops, or a graph's.
// 2. Groups and graph captures do not nest, and the commands submitted together are of one host.
// 3. A bump allocator never hands out more than the memory plan gave it.
#ifndef RH_REAL_INTERNAL_H
#define RH_REAL_INTERNAL_H

#include <pthread.h>

#include "base/map.h"
#include "real/backend.h"

// Hands out consecutive parts of one allocation.
typedef struct rh_bump_allocator {
  char *start;
  uint64_t size;
  uint64_t used;
} rh_bump_allocator;

// See matmuls.h.
typedef struct rh_real_matmuls {
  rh_map by_shape;
  RH_VECTOR(struct rh_real_matmul *) list;
  rh_bump_allocator operands[RH_TYPE_COUNT];
  void *library_state;
} rh_real_matmuls;

typedef struct rh_real_device {
  rh_device base;
  int ordinal;
  void *stream; // for set-up, and for reading buffers back
  void *origin; // the event that ops are timed from, recorded at `origin_time`
  rh_nanoseconds origin_time;
  RH_VECTOR(struct rh_real_stream *) streams; // of all its programs

  const void *kernels[RH_KERNEL_COUNT];
  rh_bump_allocator buffers;
  const rh_instruction *code; // of its fills, on the device
  rh_map code_tables;         // by thunk: the uint32_t that its launches pass as `table`
  rh_real_matmuls matmuls;

  pthread_mutex_t staging_lock; // guards `staging`
  rh_bump_allocator staging;    // pinned
} rh_real_device;

typedef struct rh_real_stream {
  rh_stream base;
  void *handle;

  // The stream that is captured in place of `handle`, since CUDA lets no other thread wait for a
  // stream under capture. It is NULL unless the program has a graph.
  void *capture_handle;

  // A stream runs its work in order, so each call or group reuses the whole of these.
  rh_bump_allocator scratch;
  rh_bump_allocator pinned_scratch;
  rh_fill_fault *fault; // pinned

  struct rh_timed_op *first; // the pending ops, which have not been seen to finish
  struct rh_timed_op *last;
  struct rh_timed_op *free_ops;
  struct rh_timed_op *span; // times all of the stream's work, unless each op is timed
} rh_real_stream;

typedef struct rh_real_event {
  rh_event base;
  void *handle;
} rh_real_event;

typedef struct rh_real_communicator {
  rh_communicator base;
  void *_Atomic handle; // NULL once aborted
} rh_real_communicator;

// Work on a stream, timed by an event before it and one after.
typedef struct rh_timed_op {
  struct rh_timed_op *next;
  rh_real_stream *stream;
  void *start;
  void *end;
  rh_op op; // a span has no thunk, and only counts toward the run's time
} rh_timed_op;

// An operation that is being enqueued on a stream.
typedef struct rh_stream_command {
  const rh_operation *operation;
  rh_real_stream *stream;
  rh_real_communicator *communicator; // or NULL
  void *handle;       // the stream's `handle`, or during a capture its `capture_handle`
  rh_timed_op *timed; // or NULL
  rh_rank source;     // the rank that a permute receives from
  char *gathered;     // every rank's input, for a reduction that the driver lacks
} rh_stream_command;

// A copy of an operation, kept until its group ends.
typedef struct rh_grouped_operation {
  rh_operation operation;
  rh_region tables[RH_RAGGED_REGION_COUNT];
} rh_grouped_operation;

typedef struct rh_listed_call {
  rh_site site;
  rh_transfer transfer;
} rh_listed_call;

// One iteration of a loop. See command_list.h.
typedef struct rh_command_list {
  RH_VECTOR(rh_listed_call) calls;
  const rh_thunk *next; // the thunk that would continue the recording, or NULL
  bool is_running;
  _Atomic uint64_t submitted; // calls since it began to run; written without the lock
} rh_command_list;

typedef struct rh_real_host {
  rh_host base;
  pthread_t thread;
  bool has_thread;
  bool is_woken;
  pthread_cond_t wakeup;
  rh_arena arena; // its thread's own, for use without the lock
  RH_VECTOR(rh_real_stream *) streams;
  rh_host_progress progress;
  uint64_t
      selection_epoch; // the backend's `selection_epoch` when its thread last selected its device
  bool is_grouping;
  RH_VECTOR(rh_stream_command) group;
  RH_VECTOR(rh_grouped_operation) grouped_operations;
  RH_VECTOR(rh_transfer) transfers;
  rh_command_list list;

  struct rh_real_graph *capture; // or NULL
  rh_timed_op *graph_op;         // times the current graph, where the driver cannot capture
  RH_VECTOR(void *) graph_events;

  // These stand in for cudaDeviceSynchronize while another host may be capturing.
  void *drain_stream;
  void *drain_event;
} rh_real_host;

typedef struct rh_real_backend {
  rh_backend backend;
  rh_collectives collectives;
  rh_collectives_table collectives_table;
  rh_context *context;
  rh_real_setup setup;
  rh_driver *driver;
  bool can_reduce[RH_TYPE_COUNT][RH_REDUCTION_COUNT]; // whether the driver can

  pthread_mutex_t lock;
  pthread_cond_t state_changed; // a rendezvous is complete, or the run is stopping
  rh_arena arena;
  const struct rh_job *job;
  rh_result *result;
  uint64_t step_limit;
  bool may_abort;
  rh_nanoseconds epoch; // on the monotonic clock
  bool is_driving;
  _Atomic bool is_stopping; // a command list reads it without the lock
  bool is_channel_closed;   // no rendezvous will be completed any more
  rh_status failure;        // the first failure of any thread

  RH_VECTOR(rh_real_device *) devices;
  RH_VECTOR(rh_real_host *) hosts;
  rh_map streams;         // by name and device
  rh_map graphs_by_thunk; // and device
  RH_VECTOR(struct rh_real_graph *) graphs;
  bool may_capture_beside_host; // one host may capture a graph while another uses its device
  uint64_t selection_epoch;     // counts the calls that may leave their thread on another device
  size_t unfinished_hosts;
  rh_map pending_rendezvous; // by ticket
  uint64_t ticket_count;
  rh_clique_id clique_id; // the id callback's latest answer
  char *last_read;        // the contents that rh_real_read_memory last returned

  // Keeps a health check from using a communicator that is being aborted.
  pthread_mutex_t health_lock;
  RH_VECTOR(rh_real_communicator *) communicators;
} rh_real_backend;

static inline rh_real_backend *rh_real_of(const rh_host *host) {
  return (rh_real_backend *)host->device->backend;
}

static inline rh_real_backend *rh_real_of_collectives(const rh_collectives *collectives) {
  return (rh_real_backend *)collectives->backend;
}

static inline rh_status rh_real_check_not_aborted(const rh_communicator *communicator) {
  return ((const rh_real_communicator *)communicator)->handle
             ? RH_OK
             : RH_FAIL(RH_FAILED_PRECONDITION, "the communicator was aborted");
}

// Calls the driver.
#define RH_DRIVER(real, entry, ...) ((real)->driver->table->entry((real)->driver, __VA_ARGS__))

// Yields `call`, made without the lock. Once the run is stopping it fails, so that no thread goes
// on.
#define RH_UNLOCKED(real, call) \
  (pthread_mutex_unlock(&(real)->lock), rh_real_relock((real), (call)))
static inline rh_status rh_real_relock(rh_real_backend *real, rh_status status) {
  pthread_mutex_lock(&real->lock);
  return real->is_stopping && !rh_failed(status) ? RH_STOPPED : status;
}

// Selects the host's device on its thread, which must be the caller, unless it is still selected.
static inline rh_status rh_real_select(rh_real_backend *real, rh_real_host *host) {
  if (host->selection_epoch == real->selection_epoch)
    return RH_OK;
  host->selection_epoch = real->selection_epoch;
  return RH_DRIVER(real, select, ((const rh_real_device *)host->base.device)->ordinal);
}

static inline void *rh_stream_handle(const rh_real_stream *stream) {
  return ((const rh_real_host *)stream->base.host)->capture ? stream->capture_handle
                                                            : stream->handle;
}

// Whether the thunk's own arguments or condition may differ between the iterations of a loop.
bool rh_thunk_reads_loop(const rh_thunk *thunk);

rh_nanoseconds rh_real_now(const rh_real_backend *real);

// Blocks until all the ranks have arrived, and sets the rendezvous' id.
rh_status rh_rendezvous_join(rh_real_backend *real, rh_real_rendezvous *rendezvous);

// The same, for ranks that will then block in the driver until all have joined them. It succeeds on
// all of them or on none, even while the run is stopping, so that none is left waiting for ever.
rh_status rh_rendezvous_commit(rh_real_backend *real, rh_real_rendezvous *rendezvous);

// Entries of the backend table, from host_threads.c.
rh_status rh_real_create_host(rh_device *device, rh_executor *executor, rh_host **host);
rh_status rh_real_sleep(rh_host *host, rh_nanoseconds time, rh_completion *done);
void rh_real_wake(rh_host *host);
rh_status rh_real_drive(rh_backend *backend);

rh_collectives_table rh_real_collectives(const rh_driver *driver);

// Looks for asynchronous errors.
rh_status rh_real_check_communicators(rh_real_backend *real);

#endif
