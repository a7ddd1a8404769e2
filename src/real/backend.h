// The backend table over a driver, for one worker process: each host is a thread.
#ifndef RH_REAL_BACKEND_H
#define RH_REAL_BACKEND_H

#include "real/driver.h"
#include "real/timing.h"
#include "rehearse/executor.h"

typedef enum rh_host_stage {
  RH_HOST_AT_WORK,
  RH_HOST_ACQUIRING,
  RH_HOST_FINISHED,
} rh_host_stage;

// How far a host has got.
typedef struct rh_host_progress {
  rh_device_id device;
  const rh_program *program;
  rh_site enqueued; // its latest work for a stream; with no thunk if there has been none
  rh_site current;  // likewise
  rh_host_stage stage;
} rh_host_progress;

// Hosts of several workers that wait for one another: at a barrier, or to agree on a clique id.
typedef struct rh_real_rendezvous {
  uint64_t ticket; // tells the worker whom the answer is for
  uint64_t key;
  uint32_t ranks; // that this caller stands for
  uint32_t total;
  bool has_id;
  rh_clique_id id;
} rh_real_rendezvous;

// The worker's line to the others.
typedef struct rh_control_channel {
  void *state;

  // Tells of an arrival at a gathering. Once all are there, rh_real_gathered must follow.
  rh_status (*announce)(void *state, const rh_real_rendezvous *gathering);

  // Hands over ops that have finished, and where the hosts are.
  rh_status (*report)(void *state, const rh_op *ops, size_t op_count, const rh_host_progress *hosts,
                      size_t host_count);

  // Takes in news for a few milliseconds. A failure ends the run.
  rh_status (*listen)(void *state);
} rh_control_channel;

typedef struct rh_real_setup {
  rh_driver *driver; // the caller's
  rh_control_channel link;
  const rh_device_list *devices;
  int first_ordinal; // the devices take the following ones, round and round
  int ordinal_count;
  rh_clock clock;
  rh_timing_policy timing;

  // The nanoseconds that a compute takes which gives no time.
  double (*price)(const void *machine, const rh_operation *compute);
  const void *machine;
} rh_real_setup;

// Registers its collectives under the driver's name. After a run has failed, its threads may still
// be blocked: end the process or, if the driver can be interrupted, call rh_real_join_hosts.
rh_status rh_real_create(rh_context *context, const rh_real_setup *setup, rh_backend **backend);

// Times count from `epoch`, on the clock of rh_wall_time. Call it before each drive. After the
// drive, the result's `first_start` and `last_end` also cover the work that was not timed op by op.
rh_status rh_real_set_epoch(rh_backend *backend, rh_nanoseconds epoch);

// Both are RH_NEVER for an empty one.
typedef struct rh_time_span {
  rh_nanoseconds start;
  rh_nanoseconds end;
} rh_time_span;

// Extends the run's time to include the interval.
void rh_result_cover(rh_result *result, rh_time_span interval);

// `gathering` has the ticket that was announced, and the id if anyone brought one.
void rh_real_gathered(rh_backend *backend, const rh_real_rendezvous *gathering);

// Call it only once no more answers to gatherings can come.
void rh_real_join_hosts(rh_backend *backend);

#endif
