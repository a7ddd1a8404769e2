// Whom an executor waits for, where the runtime itself blocked it. A backend knows its own waits.
#ifndef RH_RUNTIME_EXECUTOR_BLOCKERS_H
#define RH_RUNTIME_EXECUTOR_BLOCKERS_H

#include "rehearse/executor.h"

typedef struct rh_blocker {
  rh_device_id device;
  const rh_executor *executor; // NULL if a host of the device has yet to come
  const rh_clique_key *key;    // the clique that it has to come to
  const rh_program *program;   // which program's host that must be; NULL if any will do
} rh_blocker;

typedef rh_status rh_blocker_visitor(void *state, const rh_blocker *blocker);

// The executor needs every one of them to move.
rh_status rh_blockers_visit(const rh_executor *executor, rh_blocker_visitor *visit, void *state);

#endif
