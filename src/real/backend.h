// A backend that runs one worker process's devices on a driver: CUDA and NCCL, or MPI. Each host is
// a thread.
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
  rh_site enqueued; // the latest work that it enqueued; has no thunk if there was none
  rh_site current;  // the thunk that it is running; has no thunk if there is none
  rh_host_stage stage;
} rh_host_progress;

// Hosts of several workers that wait for one another: at a barrier, or to agree on a clique id.
typedef struct rh_real_rendezvous {
  uint64_t ticket; // identifies the waiting caller within its worker
  uint64_t key;
  uint32_t ranks; // how many ranks this caller arrives for
  uint32_t total;
  bool has_id;
  rh_clique_id id;
} rh_real_rendezvous;

// The worker's connection to its supervisor.
typedef struct rh_control_channel {
  void *state;

  // Reports an arrival at a rendezvous. Once all ranks have arrived, rh_rendezvous_complete must
  // follow.
  rh_status (*send_arrival)(void *state, const rh_real_rendezvous *rendezvous);

  // Reports the ops that have finished, and each host's progress.
  rh_status (*report)(void *state, const rh_op *ops, size_t op_count, const rh_host_progress *hosts,
                      size_t host_count);

  // Handles incoming messages for a few milliseconds. A failure ends the run.
  rh_status (*poll_messages)(void *state);
} rh_control_channel;

typedef struct rh_real_setup {
  rh_driver *driver; // the caller owns it
  rh_control_channel channel;
  const rh_device_list *devices;
  int first_ordinal; // the devices take consecutive ordinals, modulo `ordinal_count`
  int ordinal_count;
  rh_clock clock;
  rh_timing_policy timing;

  // Returns the nanoseconds of a `compute` that gives flops and bytes instead of a time.
  double (*compute_cost)(const void *machine, const rh_operation *compute);
  const void *machine;
} rh_real_setup;

// Registers its collectives under the driver's name. After a run has failed, its threads may still
// be blocked: end the process or, if the driver can be interrupted, call rh_real_join_hosts.
rh_status rh_real_create(rh_context *context, const rh_real_setup *setup, rh_backend **backend);

// Times count from `epoch`, on the clock of rh_wall_time. Call it before each drive. After the
// drive, the result's `first_start` and `last_end` also cover the work that was not timed op by op.
rh_status rh_real_set_epoch(rh_backend *backend, rh_nanoseconds epoch);

// Both ends of an empty span are RH_NEVER.
typedef struct rh_time_span {
  rh_nanoseconds start;
  rh_nanoseconds end;
} rh_time_span;

// Extends the run's time to include the interval.
void rh_result_cover(rh_result *result, rh_time_span interval);

// Releases the caller that waits with this ticket, and gives it the id if any rank brought one.
void rh_rendezvous_complete(rh_backend *backend, const rh_real_rendezvous *rendezvous);

// Call it only once no more calls of rh_rendezvous_complete can come.
void rh_real_join_hosts(rh_backend *backend);

#endif
