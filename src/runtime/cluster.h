// The contents of a cluster, and what the library's own runs do with one.
#ifndef RH_RUNTIME_CLUSTER_H
#define RH_RUNTIME_CLUSTER_H

#include "rehearse/cluster.h"
#include "runtime/context/context.h"
#include "runtime/executor/process.h"
#include "runtime/result/result.h"
#include "runtime/run_mode.h"
#include "runtime/step_meter.h"

typedef struct rh_cluster_device {
  rh_device *device; // NULL if it runs elsewhere
  const rh_region *buffers;
  rh_process *process;
  const rh_device_list *local_devices;
} rh_cluster_device;

// The latest launch of one program.
typedef struct rh_program_launch {
  rh_executor **executors; // as the cluster's devices; NULL where it does not run
  bool is_new;             // not yet driven
} rh_program_launch;

struct rh_cluster {
  rh_job *job;
  rh_backend *backend;
  rh_backend_extension extension;
  const rh_device_list *local; // the devices that run here
  const rh_fold *fold;         // if it is not NULL, only the representatives do
  rh_payload_policy payload_policy;
  bool is_open;
  rh_arena arena;
  rh_budget budget;
  rh_step_meter meter; // renews the budget if the backend is virtual
  uint64_t memory_limit;
  rh_result *result;
  rh_cluster_device *devices; // by flattened id or, in a folded run, by class
  uint32_t device_count;
  uint32_t process_count;
  rh_process *processes;
  rh_program_launch *launches; // by program
};

// Like rh_cluster_create. `mode` and `fold` may be NULL, and must be unless the backend is virtual.
// A folded cluster can only start programs and drive them.
rh_status rh_cluster_create_in_mode(rh_job *job, rh_backend *backend,
                                    const rh_cluster_options *options, const rh_run_mode *mode,
                                    const rh_fold *fold, rh_cluster **cluster);

static inline uint32_t rh_cluster_flatten(const rh_cluster *cluster, uint32_t index) {
  return cluster->fold ? cluster->fold->classes.items[index].representative : index;
}

// Which buffers have values in a run on that backend. `mode` may be NULL.
rh_payload_policy rh_payload_policy_of(const rh_backend *backend, const rh_run_mode *mode);

// Returns the limit that is set, or else the default.
uint64_t rh_step_limit(const rh_limits *limits, uint32_t device_count);

rh_budget rh_budget_of(const rh_limits *limits, uint32_t device_count);

// Opens the devices that run here, gives them their buffers, and assigns all devices to processes.
rh_status rh_cluster_set_up_devices(rh_cluster *cluster);

// Writes each `init` again.
rh_status rh_cluster_write_inits(const rh_cluster *cluster);

// Reads a region, whose address is not needed, of a buffer that it holds. The contents are valid
// until the next read.
rh_status rh_cluster_view(const rh_cluster *cluster, uint32_t flattened_id, const rh_region *region,
                          const void **contents);

#endif
