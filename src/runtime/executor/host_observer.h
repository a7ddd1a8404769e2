// What virtual GPUs need to see of a host beyond its calls into the backend table: its locks, its
// reads, and the moments at which they may hold it up.
#ifndef RH_RUNTIME_EXECUTOR_HOST_OBSERVER_H
#define RH_RUNTIME_EXECUTOR_HOST_OBSERVER_H

#include "rehearse/executor.h"
#include "runtime/job/rounding.h"
#include "runtime/result/finding.h"

typedef enum rh_action_kind {
  RH_ACTION_THUNK,
  RH_ACTION_GPU_LOCK,
  RH_ACTION_CLIQUE_LOCK, // by the last of its process's ranks to come for it
  RH_ACTION_END,         // of the program, which lets go of its locks
  RH_ACTION_ACQUIRE,     // of the next clique, at the program's start
  RH_ACTION_FINISH,      // once its streams have drained
  RH_ACTION_LOSS,        // of its device, as the host reaches the thunk that a fault names
} rh_action_kind;

typedef struct rh_host_action {
  rh_action_kind kind;
  const rh_thunk *thunk;
  uint32_t stage; // of the thunk
  const rh_clique_key *key;
  const char *name;               // of that clique
  const struct rh_clique *clique; // that has the key
  const struct rh_fault *fault;
} rh_host_action;

typedef struct rh_host_observer {
  // Called only on an executor that `is_gated`. If it parks the executor, the action is not taken,
  // and comes here again once the executor is woken.
  rh_status (*before)(rh_executor *executor, const rh_host_action *action);

  // All that a host had waited for when it gave up a lock is known to whoever takes it next.
  void (*give)(rh_executor *executor, const void *lock);
  void (*take)(rh_executor *executor, const void *lock);

  // The host reads the region's first element, for a branch or a loop.
  rh_status (*read_predicate)(rh_executor *executor, const rh_thunk *thunk, const rh_region *region,
                              bool *is_defined);

  // Narrows the region to its first range that nothing has written, or to nothing.
  void (*find_undefined)(rh_device *device, rh_region *region, rh_undefined_origin *origin);

  // A graph's dry run has come to the call, which makes the connections that it needs.
  rh_status (*connect)(rh_executor *executor, rh_communicator *communicator,
                       const rh_operation *operation);

  bool (*does_abort_wait)(const rh_executor *executor);

  // Simulated times stand for a job whose connections are made. True if making them has changed the
  // times of the run that has just ended; the next run then starts with them made.
  bool (*warm_up)(rh_backend *backend);

  // Narrows the region to its first range of one rounding, which has no terms if it is not known.
  rh_status (*find_rounding)(rh_device *device, rh_region *region, rh_rounding *rounding);
} rh_host_observer;

#endif
