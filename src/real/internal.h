// What the files of the real backend share.
//
// The runtime is not thread-safe, so one lock guards it and all that is here. A host thread holds
// the lock except while it waits or calls the driver, which is where all the time goes.
#ifndef RH_REAL_INTERNAL_H
#define RH_REAL_INTERNAL_H

#include <pthread.h>

#include "base/map.h"
#include "real/backend.h"

// Part of an allocation, which is handed out from its start.
typedef struct rh_memory {
  char *start;
  uint64_t size;
  uint64_t used;
} rh_memory;

typedef struct rh_real_device {
  rh_device base;
  int ordinal;
  void *stream; // for set-up and reading
  void *origin; // an event, at `origin_time`
  rh_nanoseconds origin_time;
  RH_VECTOR(struct rh_real_stream *) streams; // of all its programs

  const void *kernels[RH_KERNEL_COUNT];
  rh_memory buffers;
  const rh_instruction *code; // of its fills, on the device
  rh_map code_tables;         // by thunk: the uint32_t that its launches pass as `table`

  pthread_mutex_t reading; // guards the next
  rh_memory readout;       // pinned
} rh_real_device;

typedef struct rh_real_stream {
  rh_stream base;
  void *handle;

  // Stands in for it while a graph is captured, since CUDA lets no other thread wait for a stream
  // that is being captured. NULL unless its program has a graph.
  void *capture_handle;

  // A stream runs its work in turn, so each call or group can use all of these again.
  rh_memory scratch;
  rh_memory pinned_scratch;
  rh_fill_fault *fault; // pinned

  struct rh_timed_op *first; // that have not been seen to finish
  struct rh_timed_op *last;
  struct rh_timed_op *spare;
  struct rh_timed_op *span; // open since its first work, unless each op is timed
} rh_real_stream;

typedef struct rh_real_event {
  rh_event base;
  void *handle;
} rh_real_event;

typedef struct rh_real_communicator {
  rh_communicator base;
  void *_Atomic handle; // NULL once aborted
} rh_real_communicator;

// Work on a stream, between two events.
typedef struct rh_timed_op {
  struct rh_timed_op *next;
  rh_real_stream *stream;
  void *start;
  void *end;
  rh_op op; // with no thunk for a span, which only counts toward the run's time
} rh_timed_op;

// An operation on its way to a stream.
typedef struct rh_listed_command {
  const rh_operation *operation;
  rh_real_stream *stream;
  rh_real_communicator *communicator; // or NULL
  void *handle;                       // of the stream, or of its stand-in during a capture
  rh_timed_op *timed;                 // or NULL
  rh_rank source;                     // a permute's
  char *gathered;                     // every rank's input, for a reduction that the driver lacks
} rh_listed_command;

// What the command of an open group points at.
typedef struct rh_grouped_operation {
  rh_operation operation;
  rh_region tables[RH_RAGGED_REGION_COUNT];
} rh_grouped_operation;

typedef struct rh_listed_call {
  rh_site site;
  rh_transfer transfer;
} rh_listed_call;

// One turn of a loop. See command_list.h.
typedef struct rh_command_list {
  RH_VECTOR(rh_listed_call) calls;
  const rh_thunk *next; // that continues the recording, or NULL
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
  uint64_t selection; // the backend's `selections` when its thread last selected its device
  bool is_grouping;
  RH_VECTOR(rh_listed_command) group;
  RH_VECTOR(rh_grouped_operation) grouped_operations;
  RH_VECTOR(rh_transfer) transfers;
  rh_command_list list;

  struct rh_real_graph *capture; // or NULL
  rh_timed_op *graph_op;         // of the graph that it is in, where that is not captured
  RH_VECTOR(void *) graph_events;

  // For waiting for the whole device while another host may be capturing.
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
  bool can_reduce[RH_TYPE_COUNT][RH_REDUCTION_COUNT]; // the driver

  pthread_mutex_t lock;
  pthread_cond_t news; // a gathering is complete, or the run is stopping
  rh_arena arena;
  const struct rh_job *job;
  rh_result *result;
  uint64_t most_steps;
  bool may_abort;
  rh_nanoseconds epoch; // on the monotonic clock
  bool is_driving;
  _Atomic bool is_stopping; // a command list reads it without the lock
  bool is_cut_off;          // no gathering will be answered any more
  rh_status failure;        // the first

  RH_VECTOR(rh_real_device *) devices;
  RH_VECTOR(rh_real_host *) hosts;
  rh_map streams;         // by name and device
  rh_map graphs_by_thunk; // and device
  RH_VECTOR(struct rh_real_graph *) graphs;
  bool may_capture_beside_host; // one host may capture a graph while another uses its device
  uint64_t selections;          // counts the calls that may leave their thread on another device
  size_t unfinished_hosts;
  rh_map gatherings; // by ticket
  uint64_t ticket_count;
  rh_clique_id clique_id; // the id callback's latest answer
  char *readout;

  // Keeps a health check from a communicator that is being aborted.
  pthread_mutex_t health_lock;
  RH_VECTOR(rh_real_communicator *) communicators;
} rh_real_backend;

static inline rh_real_backend *rh_real_of(const rh_host *host) {
  return (rh_real_backend *)host->device->backend;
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

// Has the host's thread, which calls this, select its device, unless it still has.
static inline rh_status rh_real_select(rh_real_backend *real, rh_real_host *host) {
  if (host->selection == real->selections)
    return RH_OK;
  host->selection = real->selections;
  return RH_DRIVER(real, select, ((const rh_real_device *)host->base.device)->ordinal);
}

static inline void *rh_stream_handle(const rh_real_stream *stream) {
  return ((const rh_real_host *)stream->base.host)->capture ? stream->capture_handle
                                                            : stream->handle;
}

// Whether its own arguments or its condition may differ from one turn of a loop to the next.
bool rh_thunk_reads_loop(const rh_thunk *thunk);

rh_nanoseconds rh_real_now(const rh_real_backend *real);

// Blocks until all its ranks have come, and sets its id.
rh_status rh_real_gather(rh_real_backend *real, rh_real_rendezvous *gathering);

// The same for ranks that will then block until all have joined them. It succeeds on all of them or
// on none, even while the run is stopping, so that none is left waiting for ever.
rh_status rh_real_commit(rh_real_backend *real, rh_real_rendezvous *gathering);

// Entries of the backend table, from host_threads.c.
rh_status rh_real_create_host(rh_device *device, rh_executor *executor, rh_host **host);
rh_status rh_real_sleep(rh_host *host, rh_nanoseconds time, rh_completion *done);
void rh_real_wake(rh_host *host);
rh_status rh_real_drive(rh_backend *backend);

rh_collectives_table rh_real_collectives(const rh_driver *driver);

// Looks for asynchronous errors.
rh_status rh_real_check_communicators(rh_real_backend *real);

#endif
