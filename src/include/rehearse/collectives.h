// The communicating half of a backend, its registry and the stub: XLA's Collectives, Communicator
// and CollectivesRegistry. Fill in the table to bring your own.
#ifndef REHEARSE_COLLECTIVES_H
#define REHEARSE_COLLECTIVES_H

#include "rehearse/backend.h"

RH_BEGIN_DECLARATIONS

typedef struct rh_collectives rh_collectives;

// ncclUniqueId.
typedef struct rh_clique_id {
  uint8_t bytes[128];
} rh_clique_id;

typedef struct rh_clique_ids {
  const rh_clique_id *ids;
  size_t count;
} rh_clique_ids;

// Gives every process the same ids for a key. Each process calls it once per creation. The ids
// belong to the callback, and stay valid until its next call.
typedef struct rh_clique_id_callback {
  rh_status (*function)(void *state, const rh_clique_key *key, rh_clique_ids *ids);
  void *state;
} rh_clique_id_callback;

// ncclComm_t or MPI_Comm. An implementation's own communicators start with this struct.
typedef struct rh_communicator {
  rh_collectives *collectives;
  rh_device *device;
  rh_clique_key key;
  rh_rank rank;
} rh_communicator;

// One local rank of a clique that is being made.
typedef struct rh_clique_rank {
  rh_device *device;
  rh_rank rank;
  rh_communicator *parent;       // for a split
  rh_communicator *communicator; // the implementation sets this before it finishes the completion
} rh_clique_rank;

// `ranks` stays valid until the completion is finished; the rest, during the call.
typedef struct rh_clique_plan {
  rh_clique_key key;
  rh_clique_ids ids;     // none for a split, or where the implementation has no ids
  rh_clique_rank *ranks; // key.local_count of them
  uint32_t requirements;
} rh_clique_plan;

// Any entry may be NULL, and the call below that uses it then answers RH_UNIMPLEMENTED. Without
// `create_clique_id` or `split`, as on XLA's CPU, the runtime creates every clique and passes no
// ids.
typedef struct rh_collectives_table {
  rh_status (*create_clique_id)(rh_collectives *collectives, rh_clique_id *id);
  rh_status (*initialize_topology)(rh_collectives *collectives, uint32_t process_count,
                                   rh_clique_id_callback *callback);
  rh_status (*create)(rh_collectives *collectives, const rh_clique_plan *plan, rh_completion *done);
  rh_status (*create_single)(rh_collectives *collectives, rh_device *device,
                             rh_communicator **communicator);
  rh_status (*split)(rh_collectives *collectives, const rh_clique_plan *plan, rh_completion *done);
  rh_status (*allocate)(rh_collectives *collectives, uint64_t bytes, void **address);
  rh_status (*free)(rh_collectives *collectives, void *address);
  rh_status (*begin_group)(rh_collectives *collectives, rh_host *host);
  rh_status (*end_group)(rh_collectives *collectives, rh_host *host);
  rh_status (*launch)(rh_communicator *communicator, rh_stream *stream,
                      const rh_operation *operation);
  rh_status (*check_health)(rh_communicator *communicator);
  rh_status (*abort)(rh_communicator *communicator);
  void (*destroy_communicator)(rh_communicator *communicator);

  uint32_t version; // RH_TABLE_VERSION. Versions 0 and 1 have the same entries.
} rh_collectives_table;

struct rh_collectives {
  const rh_collectives_table *table;
  const char *name;
  rh_backend *backend; // devices and streams of any other are refused; NULL accepts all
  void *state;
};

// XLA's GpuCollectivesStub: it answers RH_UNIMPLEMENTED to everything, so only programs that ask
// for no clique run on it. The context owns it.
rh_collectives *rh_collectives_stub(rh_context *context);

// ncclGetUniqueId.
rh_status rh_collectives_create_clique_id(rh_collectives *collectives, rh_clique_id *id);

// The callback for rh_run_options. With one process it may be empty.
rh_status rh_collectives_initialize_topology(rh_collectives *collectives, uint32_t process_count,
                                             rh_clique_id_callback *callback);

// ncclCommInitRank for each local rank, in one group. Done once all ranks of the key have called.
rh_status rh_collectives_create(rh_collectives *collectives, const rh_clique_plan *plan,
                                rh_completion *done);

// A communicator of one rank, like MPI_COMM_SELF. The caller destroys it.
rh_status rh_collectives_create_single(rh_collectives *collectives, rh_device *device,
                                       rh_communicator **communicator);

// ncclCommSplit or MPI_Comm_split. Done once all ranks of the parent have called.
rh_status rh_collectives_split(rh_collectives *collectives, const rh_clique_plan *plan,
                               rh_completion *done);

// ncclMemAlloc and ncclMemFree.
rh_status rh_collectives_allocate(rh_collectives *collectives, uint64_t bytes, void **address);
rh_status rh_collectives_free(rh_collectives *collectives, void *address);

// ncclGroupStart and ncclGroupEnd. The runtime does not nest them.
rh_status rh_collectives_begin_group(rh_collectives *collectives, rh_host *host);
rh_status rh_collectives_end_group(rh_collectives *collectives, rh_host *host);

// Enqueues ncclAllReduce, ncclSend or whichever the operation's kind names.
rh_status rh_communicator_launch(rh_communicator *communicator, rh_stream *stream,
                                 const rh_operation *operation);

// ncclCommGetAsyncError. On virtual GPUs it is RH_UNAVAILABLE once a rank has been killed.
rh_status rh_communicator_check_health(rh_communicator *communicator);

// ncclCommAbort, for this rank alone. Every later call on it is RH_FAILED_PRECONDITION.
rh_status rh_communicator_abort(rh_communicator *communicator);

// ncclCommDestroy or MPI_Comm_free.
void rh_communicator_destroy(rh_communicator *communicator);

// Platforms ignore letter case; "cpu" means "host" and "gpu" means "cuda". The texts and the
// collectives must outlive their use through the context.
rh_status rh_registry_add(rh_context *context, const char *platform, const char *name,
                          int32_t priority, rh_collectives *collectives);

// Removes every entry for `collectives`.
void rh_registry_remove(rh_context *context, const rh_collectives *collectives);

// The earliest entry of that name. With no name, the highest priority, and on a tie the latest.
// RH_INTERNAL if there is none.
rh_status rh_registry_find(const rh_context *context, const char *platform, const char *name,
                           rh_collectives **collectives);

RH_END_DECLARATIONS

#endif
