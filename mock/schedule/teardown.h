// Teardown is what ends work early: an abort, the loss of a device, or a health check that drops a
// clique. These functions say which actions of a host can race with it, and answer yes in doubt.
#ifndef RH_MOCK_SCHEDULE_TEARDOWN_H
#define RH_MOCK_SCHEDULE_TEARDOWN_H

#include "mock/schedule/scheduler.h"

bool rh_is_abort(const rh_host_action *action);

// Whether it takes the lock of a clique that has communicators.
bool rh_checks_health(const rh_host_action *action);

// Whether it ends a program, and so passes a clique's lock to another, which checks its health.
bool rh_passes_clique_lock(const rh_executor *executor, const rh_host_action *action);

// The abort of a parent changes or fails a split that another program has yet to finish. Whether
// the job can do that, and whether the action may be either of the two.
bool rh_may_abort_beside_split(const rh_job *job);
bool rh_races_with_split(const rh_executor *executor, const rh_host_action *action);

// These say what the host may yet do.
bool rh_may_check_health(const rh_executor *executor);
bool rh_may_abort(const rh_executor *executor);
bool rh_may_meet_fault(const rh_executor *executor);

// Whether the action is teardown, or it matters whether it comes before some.
bool rh_races_with_teardown(const rh_virtual_host *host, const rh_host_action *action);

#endif
