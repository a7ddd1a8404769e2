// What the files of the real backend share.
//
// The runtime is not thread-safe, so one lock guards it and all that is here. A host thread holds
// the lock except while it waits or calls the driver, which is where all the time goes.
#ifndef RH_REAL_STATE_H
#define RH_REAL_STATE_H

#include <pthread.h>

#include "base/map.h"
#include "real/real.h"

typedef struct rh_real_device {
  rh_device base;
  int ordinal;
  void *stream; // for set-up and reading
  void *origin; // an event, at `origin_time`
  rh_nanoseconds origin_time;
} rh_real_device;

// Memory that the work of one launch uses in passing. A stream runs its launches in turn, so each
// can use all of it again.
typedef struct rh_scratch {
  char *memory;
  uint64_t size;
  uint64_t used;
} rh_scratch;

typedef struct rh_real_stream {
  rh_stream base;
  void *handle;
  rh_scratch on_device;
  rh_scratch staging;
  struct rh_launch *first; // that have not been seen to finish
  struct rh_launch *last;
  struct rh_launch *spare;
} rh_real_stream;

typedef struct rh_real_event {
  rh_event base;
  void *handle;
} rh_real_event;

typedef struct rh_real_communicator {
  rh_communicator base;
  void *_Atomic handle; // NULL once aborted
} rh_real_communicator;

// An operation on a stream, between two events.
typedef struct rh_launch {
  struct rh_launch *next;
  rh_real_stream *stream;
  void *start;
  void *end;
  rh_op op;
  rh_operation operation;
  rh_real_communicator *communicator;

  // What its work on the stream needs to know.
  union {
    int64_t variables[RH_MAX_VARIABLES];
    rh_region tables[RH_RAGGED_REGION_COUNT];
  };
  rh_rank source; // a permute's
  char *gathered; // every rank's input, for a reduction that the driver cannot do
  char *staged;
  rh_status failure; // of its host function
} rh_launch;

typedef struct rh_real_host {
  rh_host base;
  pthread_t thread;
  bool has_thread;
  bool is_woken;
  pthread_cond_t wakeup;
  rh_arena arena; // its thread's own, for use without the lock
  RH_VECTOR(rh_real_stream *) streams;
  rh_host_progress progress;
  bool is_grouping;
  RH_VECTOR(rh_launch *) group;
  RH_VECTOR(rh_transfer) transfers;
} rh_real_host;

typedef struct rh_real_backend {
  rh_backend backend;
  rh_collectives collectives;
  rh_collectives_table collectives_table;
  rh_context *context;
  rh_real_setup setup;
  rh_driver *driver;

  pthread_mutex_t lock;
  pthread_cond_t news; // a gathering is complete, or the run is stopping
  rh_arena arena;
  rh_result *result;
  rh_nanoseconds epoch;     // on the monotonic clock
  _Atomic bool is_stopping; // a compute reads it without the lock
  bool is_cut_off;          // no gathering will be answered any more
  rh_status failure;        // the first

  RH_VECTOR(rh_real_device *) devices;
  RH_VECTOR(rh_real_host *) hosts;
  rh_map streams; // by name and device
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
rh_status rh_real_relock(rh_real_backend *real, rh_status status);

rh_nanoseconds rh_real_now(const rh_real_backend *real);

// Blocks until all its ranks have come, and sets its id.
rh_status rh_real_gather(rh_real_backend *real, rh_gathering *gathering);

// The same for ranks that will then block until all have joined them. It succeeds on all of them or
// on none, even while the run is stopping, so that none is left waiting for ever.
rh_status rh_real_commit(rh_real_backend *real, rh_gathering *gathering);

// Entries of the backend table, from hosts.c.
rh_status rh_real_create_host(rh_device *device, rh_executor *executor, rh_host **host);
rh_status rh_real_sleep(rh_host *host, rh_nanoseconds time, rh_completion *done);
void rh_real_wake(rh_host *host);
rh_status rh_real_drive(rh_backend *backend);

rh_collectives_table rh_real_collectives(const rh_driver *driver);

// Looks for asynchronous errors.
rh_status rh_real_check_communicators(rh_real_backend *real);

#endif
