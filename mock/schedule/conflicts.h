// Which hosts could change what an action does, by acting first. If there is none, the action's
// place in a schedule makes no difference, and that is what lets a search skip nearly all orders.
#ifndef RH_MOCK_SCHEDULE_CONFLICTS_H
#define RH_MOCK_SCHEDULE_CONFLICTS_H

#include "mock/schedule/scheduler.h"

// The hosts that share a process, in this drive.
typedef struct rh_process_hosts {
  RH_VECTOR(rh_virtual_host *) hosts;
  uint64_t clique_locks; // taken so far
} rh_process_hosts;

// Whether an action is of a kind that can have rivals.
bool rh_may_conflict(const rh_executor *executor, const rh_host_action *action);

// Who has to move before the action can be taken, or NULL.
const rh_executor *rh_blocker_of(const rh_executor *executor, const rh_host_action *action);

// The next rival from `*cursor` on, which starts at 0, or NULL. It errs towards finding one.
rh_virtual_host *rh_next_conflicting_host(const rh_virtual_host *host, const rh_host_action *action,
                                          size_t *cursor);

#endif
