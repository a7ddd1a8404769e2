// The dependence relation of the partial-order reduction: which hosts could change what an action
// does by acting first. An action with no conflict commutes with all others, which lets a search
// skip nearly all orders.
#ifndef RH_MOCK_SCHEDULE_CONFLICTS_H
#define RH_MOCK_SCHEDULE_CONFLICTS_H

#include "mock/schedule/scheduler.h"

// The hosts that share a process, in this drive.
typedef struct rh_process_hosts {
  RH_VECTOR(rh_virtual_host *) hosts;
  uint64_t clique_locks; // taken so far
} rh_process_hosts;

// Whether an action is of a kind that can conflict.
bool rh_may_conflict(const rh_executor *executor, const rh_host_action *action);

// Returns the executor that must move before the action is enabled, or NULL.
const rh_executor *rh_blocker_of(const rh_executor *executor, const rh_host_action *action);

// Returns the next conflicting host, or NULL. `*cursor` starts at 0. It may report a conflict that
// cannot occur, but misses none.
rh_virtual_host *rh_next_conflicting_host(const rh_virtual_host *host, const rh_host_action *action,
                                          size_t *cursor);

#endif
