// Lets a schedule decide which host acts next. A host blocks before an action that conflicts with
// another host's. Once nothing else can run, the run mode chooses among the enabled actions. So
// time orders nothing, and the choices alone decide the run. With no chooser, a seed only shuffles
// such hosts.
//
// The partial-order reduction has three parts:
//
//   (1) rh_scheduler_ask lets an action go at once if it has no conflict (conflicts.h, teardown.h).
//   (2) rh_scheduler_grant puts a persistent set first among the rest (persistent_set.h), and
//       search/explorer.h backtracks over that set alone.
//   (3) `state` hashes the actions so far, and the explorer ends a run at a state that it knows.
#ifndef RH_MOCK_SCHEDULE_SCHEDULER_H
#define RH_MOCK_SCHEDULE_SCHEDULER_H

#include "mock/executors/faults.h"
#include "runtime/run_mode.h"

typedef struct rh_scheduler {
  rh_observer observer;
  rh_engine *engine;
  const rh_job *job;
  rh_faults *faults;
  const rh_run_mode *chooser; // or NULL
  bool is_active;
  bool orders_teardown; // it also says when aborts and faults strike; see teardown.h
  bool may_fill_queue;
  bool may_abort_beside_split;
  bool has_time_passed;

  rh_map processes;
  RH_VECTOR(rh_enabled_action) waiting;
  RH_VECTOR(rh_enabled_action) due; // those that are being released
  rh_map deferred;                  // see deferral.h
  rh_pool spare_deferred;
  size_t depth;        // choice points so far
  rh_key state;        // a hash of the actions so far
  uint64_t launches;   // a hash of the deferred launches that have started
  uint64_t visits;     // numbers the walks, whose marks are these numbers
  uint64_t latest_set; // the walk that marked the latest persistent set
} rh_scheduler;

// The scheduler's state for one host.
typedef struct rh_scheduled_host {
  rh_scheduler *scheduler;
  rh_virtual_host *host;
  struct rh_process_hosts *process;
  rh_host_action action; // that it waits to take
  bool has_turn;
  rh_task reentry;  // under a seed, which shuffles it among the tasks of its moment
  uint64_t actions; // taken so far
  uint64_t visit;   // marks for two walks, of which one runs inside the other
  uint64_t search;
  bool was_launch;      // the action that it took last
  bool has_spent_time;  // it has launched work or slept
  rh_nanoseconds slept; // in all; its clock has passed that, whatever the timing
} rh_scheduled_host;

// NULL unless the scheduler is active.
static inline rh_scheduled_host *rh_scheduled(const rh_virtual_host *host) {
  return rh_executor_host_of(host)->scheduled;
}

// The run mode may be NULL.
void rh_scheduler_attach(rh_scheduler *scheduler, rh_faults *faults, const rh_run_mode *run_mode);

// Sets the timer of each fault that has a time, or makes it an action of the schedule.
rh_status rh_scheduler_arm_faults(rh_scheduler *scheduler);

// An active scheduler must be given each host, as a drive begins.
rh_status rh_scheduler_add_host(rh_scheduler *scheduler, rh_virtual_host *host);

// A timed fault cannot strike while the job is being set up, which takes no time. So a host that
// has spent time waits until all have got as far as they can without. Returns whether it must now.
bool rh_scheduler_await_time(rh_virtual_host *host, const rh_host_action *action);

// Blocks the host, unless it may take the action now.
rh_status rh_scheduler_ask(rh_virtual_host *host, const rh_host_action *action);

// Releases one or more of the waiting actions. The event queue is empty, and no host is throttled.
rh_status rh_scheduler_grant(rh_scheduler *scheduler);

#endif
