// What a job meets on virtual GPUs: behaviour that NCCL does not promise, and faults.
#ifndef REHEARSE_CONDITIONS_H
#define REHEARSE_CONDITIONS_H

#include "rehearse/job.h"

RH_BEGIN_DECLARATIONS

typedef enum rh_assumption {
  RH_SEND_BUFFERING,        // bytes between two ranks that may be sent before they are received
  RH_KERNEL_OVERLAP,        // if 0, a device's calls run one at a time, in the order issued
  RH_FIRST_USE_BLOCKS_HOST, // if 1, until the peer issues its first call of the other direction
  RH_LAUNCH_QUEUE,          // pending launches of a device at which the next one blocks its host
  RH_RUNTIME_CONNECT, // if 1, a collective that needs new connections blocks until all ranks call
  RH_ABORT_WAITS_FOR_DEVICE, // if 1, an abort, or the end of its group, waits for all streams
  RH_ASSUMPTION_COUNT,
} rh_assumption;

#define RH_UNLIMITED UINT64_MAX

typedef struct rh_assumptions {
  uint64_t values[RH_ASSUMPTION_COUNT];
} rh_assumptions;

// No buffering, and nothing blocks a host but NCCL's making of connections.
rh_assumptions rh_default_assumptions(void);

// Its key in a scenario file.
const char *rh_assumption_name(rh_assumption assumption);

// Sets one by its key, from an expression or "unlimited". It may be called on a sealed job.
rh_status rh_job_assume(rh_job *job, const char *key, const char *value);

typedef enum rh_fault_kind {
  RH_FAULT_KILL,   // the device stops, and its peers' health checks say so
  RH_FAULT_FREEZE, // it stops, and nothing says so
  RH_FAULT_SLOW_DEVICE,
  RH_FAULT_SLOW_LINK,
  RH_FAULT_JITTER,
  RH_FAULT_KIND_COUNT,
} rh_fault_kind;

// Texts are expressions, but for `before`, which names thunks. A kind ignores what it does not
// take.
typedef struct rh_fault_spec {
  rh_fault_kind kind;
  const char *device;
  const char *at;
  const char *before;
  const char *node;
  const char *nic;
  const char *factor;  // 2 is twice as slow
  const char *compute; // each compute takes up to this fraction more or less
  uint32_t line;
} rh_fault_spec;

// After the thunks have been added.
rh_status rh_job_add_fault(rh_job *job, const rh_fault_spec *spec);

RH_END_DECLARATIONS

#endif
