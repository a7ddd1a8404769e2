// Backpressure: throttles hosts that run far ahead of their streams, so that memory does not grow
// with the length of a run. This does not move a host's clock.
//
// On the simulator it changes no time: before the clock passes a moment, every host that could
// start work at that moment has been released, whatever memory that takes.
#ifndef RH_MOCK_THROTTLE_THROTTLE_H
#define RH_MOCK_THROTTLE_THROTTLE_H

#include "mock/executors/executor_host.h"
#include "runtime/run_mode.h"

typedef enum rh_throttle_policy {
  RH_THROTTLE_ANY_HOST,      // no time is being predicted
  RH_THROTTLE_GUARDED_HOSTS, // see lookahead.h
  RH_THROTTLE_NO_HOST,       // the order in which they act decides times
} rh_throttle_policy;

// Start with `{engine, run_mode, fixed_window}`.
typedef struct rh_throttle {
  rh_engine *engine;
  const rh_run_mode *run_mode; // or NULL
  uint32_t fixed_window;       // 0 lets the throttle choose
  rh_throttle_policy policy;

  // How many pending launches throttle a host: if all its streams have work, and if not.
  uint32_t window;
  uint32_t wide_window;

  uint32_t urgent_hosts;
  bool is_lifted; // for the sake of those
  bool is_hang_certain;
  uint64_t hang_check_at;              // pending launches of one host
  uint64_t throttle_count;             // how often a host was throttled
  RH_VECTOR(rh_virtual_host *) listed; // those that are throttled, among others
  rh_map lookaheads;                   // by job
  rh_task lift;
} rh_throttle;

// Every host of a throttled engine is one of these.
typedef struct rh_throttled_host {
  rh_executor_host base;
  bool is_throttled;
  bool awaits_hosts; // in a barrier, or for a clique
  bool is_urgent;    // it does, and could start work as soon as they come
  bool is_listed;
  struct rh_lookahead *lookahead;
} rh_throttled_host;

static inline bool rh_is_throttled(const rh_virtual_host *host) {
  return ((const rh_throttled_host *)host)->is_throttled && !host->is_finished;
}

// Chooses the policy and the windows, as a drive begins.
rh_status rh_throttle_begin(rh_throttle *throttle);

// A host with an idle stream gets further, since it may soon have work for that.
static inline uint32_t rh_throttle_window(const rh_throttle *throttle,
                                          const rh_virtual_host *host) {
  return host->busy_streams < host->streams.count ? throttle->wide_window : throttle->window;
}

// The running host has launched something. Where hosts compete, each acts only once the event queue
// has reached its clock, so that the earlier one wins.
static inline void rh_throttle_note_launch(const rh_throttle *throttle, rh_virtual_host *host) {
  host->base.should_yield = host->pending >= rh_throttle_window(throttle, host) ||
                            (throttle->policy == RH_THROTTLE_NO_HOST && !host->is_in_graph &&
                             host->clock.time > host->engine->state.event_queue.latest);
}

// A throttled host goes on once it has no more launches pending than this.
static inline uint32_t rh_throttle_low_water(const rh_throttle *throttle,
                                             const rh_virtual_host *host) {
  return rh_throttle_window(throttle, host) - throttle->window / 2 - 1;
}

// Resumes the host at its own time. Hosts that compete go after the streams' work of that moment,
// and in a fixed order, since the order in which they were woken depends on unrelated devices.
rh_status rh_throttle_schedule_turn(rh_throttle *throttle, rh_virtual_host *host);

// These two surround each turn of a host. The first says whether it may take the turn. The second
// throttles it, or schedules its next turn unless it is blocked.
rh_status rh_throttle_admit(rh_throttle *throttle, rh_virtual_host *host, bool *is_admitted);
rh_status rh_throttle_end_turn(rh_throttle *throttle, rh_virtual_host *host);

// Some of the host's work has ended.
rh_status rh_throttle_reconsider(rh_throttle *throttle, rh_virtual_host *host);

// Doubles the windows.
rh_status rh_throttle_widen(rh_throttle *throttle);

#endif
