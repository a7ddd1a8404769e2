// The device half of a backend: memory, streams, events and hosts. collectives.h has the other.
#ifndef REHEARSE_BACKEND_H
#define REHEARSE_BACKEND_H

#include "rehearse/budget.h"
#include "rehearse/operation.h"
#include "rehearse/result.h"

RH_BEGIN_DECLARATIONS

typedef struct rh_backend rh_backend;
typedef struct rh_executor rh_executor;

// The end of a call that blocks the host. A backend may block in the call and finish it there, or
// return at once and finish it later, as virtual GPUs do. If the call itself fails, it does
// neither.
typedef struct rh_completion rh_completion;

// For calling a table directly; the runtime makes its own. The context owns it.
rh_status rh_completion_create(rh_context *context, rh_completion **completion);

bool rh_completion_is_done(const rh_completion *completion);

// A copy of how it ended; RH_OK if it has not.
rh_status rh_completion_status(const rh_completion *completion);

// Takes ownership of `status`, and wakes the hosts that wait.
void rh_completion_finish(rh_completion *completion, rh_status status);

// A backend's own devices, hosts, streams and events start with these structs.
typedef struct rh_device {
  rh_backend *backend;
  rh_device_id id;
} rh_device;

// The thread that runs one program on one device.
typedef struct rh_host {
  rh_device *device;
  rh_executor *executor;
  bool should_yield; // the backend sets this to stop the executor before its next thunk
} rh_host;

typedef struct rh_stream {
  rh_host *host;
  const char *name;
} rh_stream;

typedef struct rh_event {
  rh_host *host;
} rh_event;

typedef struct rh_backend_setup {
  rh_result *result; // takes the operations and findings
  rh_budget *budget;
  rh_nanoseconds time_limit; // 0 for none
  uint64_t seed;
  bool skips_races; // the caller does not want them looked for
} rh_backend_setup;

// The version of rh_backend_table and rh_collectives_table that these headers describe. The library
// reads only the entries that a table's own `version` has, and refuses a later one than it knows.
#define RH_TABLE_VERSION 1

// The entries before `version` are required. The backend owns what it hands out, until `close`.
typedef struct rh_backend_table {
  void (*destroy)(rh_backend *backend);
  rh_status (*open)(rh_backend *backend, const rh_backend_setup *setup);
  void (*close)(rh_backend *backend);

  rh_status (*open_device)(rh_backend *backend, rh_device_id id, rh_device **device);

  // cudaDeviceEnablePeerAccess for every ordered pair; true if all succeed.
  bool (*enable_peer_access)(rh_backend *backend, const rh_device_list *devices);

  // cudaMalloc. The content is undefined.
  rh_status (*allocate)(rh_device *device, uint64_t bytes, void **address);

  // Writes `region` now, ahead of all streams.
  rh_status (*write)(rh_device *device, const rh_fill *fill, rh_type type, const rh_region *region);

  // Makes device memory readable by the host until the next call of this. Waits for no stream.
  rh_status (*read)(rh_device *device, const void *address, uint64_t bytes, const void **contents);

  rh_status (*create_host)(rh_device *device, rh_executor *executor, rh_host **host);
  rh_status (*create_stream)(rh_host *host, const char *name, rh_stream **stream);
  rh_status (*create_event)(rh_host *host, rh_event **event);

  // Enqueues a fill, copy, combine or compute.
  rh_status (*launch)(rh_stream *stream, const rh_operation *operation);

  // cudaEventRecord and cudaStreamWaitEvent.
  rh_status (*record)(rh_stream *stream, rh_event *event);
  rh_status (*wait)(rh_stream *stream, rh_event *event, const rh_site *site);

  // cudaStreamSynchronize, or cudaDeviceSynchronize if `stream` is NULL.
  rh_status (*synchronize)(rh_host *host, rh_stream *stream, rh_completion *done);

  rh_status (*sleep)(rh_host *host, rh_nanoseconds time, rh_completion *done);

  // MPI_Barrier among the hosts of `key`.
  rh_status (*barrier)(rh_host *host, const rh_clique_key *key, rh_completion *done);

  rh_nanoseconds (*now)(const rh_host *host);

  // The host's wait is over: resume its executor, though not from inside this call.
  void (*wake)(rh_host *host);

  // Resumes the executors of all hosts until they finish or cannot. A deadlock or a mismatch goes
  // into the result and is no failure.
  rh_status (*drive)(rh_backend *backend);

  uint32_t version; // RH_TABLE_VERSION. A table of version 0 ends here.

  // A `graph` at `site` begins on `stream`. If `may_replay`, its block would enqueue just what it
  // did when this host last began it, and a backend that kept that may launch it and set
  // `*has_launched`. Otherwise the block's launches, records and waits follow, and then
  // `end_graph`, which launches them. Their other streams fork from `stream` and join it again,
  // and the host neither blocks nor makes a communicator meanwhile. A failure in the block ends the
  // executor with no `end_graph`. A backend without these two gets the same work as it comes.
  rh_status (*begin_graph)(rh_stream *stream, const rh_site *site, bool may_replay,
                           bool *has_launched);
  rh_status (*end_graph)(rh_stream *stream);
} rh_backend_table;

struct rh_backend {
  const rh_backend_table *table;
  const char *platform; // its collectives are registered under this name
  rh_clock clock;

  // Its capabilities.
  bool holds_values;   // if not, only the buffers that control flow depends on are allocated
  bool reads_in_place; // what `read` gives stays valid after the next `read`
};

// For a permute that `host` is launching: the rank that sends to it, or a negative one. It takes
// all ranks to be at the same thunk and iteration.
rh_status rh_permute_source(const rh_host *host, const rh_operation *operation, rh_rank *source);

// Accepts NULL.
void rh_backend_destroy(rh_backend *backend);

RH_END_DECLARATIONS

#endif
