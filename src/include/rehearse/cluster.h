// A job's devices, buffers and processes on a backend, ready to run its programs.
#ifndef REHEARSE_CLUSTER_H
#define REHEARSE_CLUSTER_H

#include "rehearse/executor.h"

RH_BEGIN_DECLARATIONS

// All zero is valid.
typedef struct rh_cluster_options {
  rh_limits limits;
  uint64_t seed;   // orders what happens at the same moment; 0 is first come, first served
  bool record_all; // keep every op and value, however many
  const rh_device_list *devices; // the whole processes that run here, if others run elsewhere
  bool skips_races;              // virtual GPUs do not look for them
  bool keeps_values; // the result has every element in memory, also of the buffers that it samples
  bool no_fold;      // rh_run simulates every device, and not one of each class that behaves alike
  bool skips_ops;    // the result of virtual GPUs has totals, but an empty list of ops
} rh_cluster_options;

typedef struct rh_cluster rh_cluster;

// Opens the backend, which serves one cluster at a time, and allocates and initializes the buffers.
// If that meets an error or a limit, the result says so and the cluster runs nothing.
rh_status rh_cluster_create(rh_job *job, rh_backend *backend, const rh_cluster_options *options,
                            rh_cluster **cluster);

// Launches a program under a new run id, on each device for which its `where` holds. The cluster
// sets `global_device_ids`, and the id callback if there is none. `options` may be NULL.
void rh_cluster_start(rh_cluster *cluster, rh_program *program, const rh_run_options *options);

// Instead of a start: the device's own fields of a spec. The caller adds a program, a run id and
// any options, and creates the executor, which the next drive runs. RH_NOT_FOUND if the device is
// not here.
rh_status rh_cluster_executor_spec(rh_cluster *cluster, rh_device_id device,
                                   rh_executor_spec *spec);

// Runs what was started until it ends. If that is RH_OUTCOME_COMPLETED more can be started, and
// will find the buffers and cached cliques as they were left.
rh_outcome rh_cluster_drive(rh_cluster *cluster);

// Writes `init` into the buffers again, as after a warm-up.
void rh_cluster_reset_buffers(rh_cluster *cluster);

// The executor of the program's latest start on that device, or NULL.
rh_executor *rh_cluster_executor(const rh_cluster *cluster, const rh_program *program,
                                 rh_device_id device);

// The contents are valid until the next read. RH_UNAVAILABLE if the backend keeps no values for it.
rh_status rh_cluster_read(rh_cluster *cluster, const char *buffer, rh_device_id device,
                          const void **contents, uint64_t *count);

// The cluster owns it.
const rh_result *rh_cluster_result(const rh_cluster *cluster);

// Closes the backend. Accepts NULL.
void rh_cluster_destroy(rh_cluster *cluster);

RH_END_DECLARATIONS

#endif
