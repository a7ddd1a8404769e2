// A run on virtual GPUs under other terms than the job's own.
#ifndef RH_RUNTIME_RUN_MODE_H
#define RH_RUNTIME_RUN_MODE_H

#include "base/map.h"
#include "rehearse/search.h"
#include "runtime/executor/host_observer.h"
#include "runtime/job/job.h"

// Which buffers have values, on a backend that can hold them.
typedef enum rh_payload_policy {
  RH_PAYLOAD_ALL,
  RH_PAYLOAD_OBSERVED,     // those that an expectation or the course of a program depends on
  RH_PAYLOAD_CONTROL_FLOW, // only the latter
} rh_payload_policy;

static inline bool rh_has_payload(const rh_buffer *buffer, rh_payload_policy payload_policy) {
  return payload_policy == RH_PAYLOAD_ALL ||
         (payload_policy == RH_PAYLOAD_OBSERVED ? buffer->is_observed
                                                : buffer->affects_control_flow);
}

// Under these the fewest jobs hang.
static inline rh_assumptions rh_most_permissive_assumptions(void) {
  return (rh_assumptions){{[RH_SEND_BUFFERING] = RH_UNLIMITED,
                           [RH_KERNEL_OVERLAP] = true,
                           [RH_LAUNCH_QUEUE] = RH_UNLIMITED}};
}

// What waits for its turn: a host, or else deferred work.
typedef struct rh_enabled_action {
  const rh_executor *executor;
  rh_host_action action;
  rh_turn turn;
  struct rh_deferred *deferred;
} rh_enabled_action;

// Nothing can run until one of several candidates is let go.
typedef struct rh_choice_point {
  const rh_enabled_action *candidates;
  size_t count;
  size_t needed; // trying this many, from the first, leads to every ending there is
  size_t depth;  // how many forks came before
  rh_key state;  // runs that reach forks of one state go on alike
} rh_choice_point;

typedef struct rh_run_mode {
  rh_assumptions assumptions;
  rh_payload_policy payload_policy;
  bool asks_only_if_it_hangs; // so nothing is judged, and no race is looked for
  bool is_brief;              // a hang is not explained, and no buffer is summed up

  // It stands beside a run on a real backend, to learn what that cannot see: the rounding of all
  // buffers, held or not, and the races within one call or group.
  bool is_reference;
  bool rounds_each_step; // in that run's collectives

  // NULL lets hosts act as they come. A failure ends the run.
  rh_status (*choose)(const struct rh_run_mode *run_mode, const rh_choice_point *fork,
                      size_t *choice);
  void *state;
  bool is_plain;        // every launch and lock is a fork, and all its candidates are needed
  bool orders_teardown; // `choose` also decides when aborts and faults strike
} rh_run_mode;

#endif
