// How a run on virtual GPUs departs from its job: in its assumptions, its payload or its schedule.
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

// An action that the schedule may take next: a host's, or else deferred work.
typedef struct rh_enabled_action {
  const rh_executor *executor;
  rh_host_action action;
  rh_turn turn;
  struct rh_deferred *deferred;
} rh_enabled_action;

// Nothing can run until one of the enabled actions is chosen.
typedef struct rh_choice_point {
  const rh_enabled_action *actions;
  size_t count;
  size_t persistent_set_size; // the first this many actions lead to every outcome
  size_t depth;               // how many choice points came before
  rh_key state;               // runs that reach one state go on alike
} rh_choice_point;

typedef struct rh_run_mode {
  rh_assumptions assumptions;
  rh_payload_policy payload_policy;
  bool asks_only_if_it_hangs; // so nothing is judged, and no race is looked for
  bool is_brief;              // a hang is not explained, and no buffer is summed up

  // The run accompanies one on a real backend, to learn what that cannot see: the rounding of all
  // buffers, with or without a payload, and the races.
  bool is_reference;
  bool rounds_each_step; // in that run's collectives

  // NULL lets hosts act as they come. A failure ends the run.
  rh_status (*choose)(const struct rh_run_mode *run_mode, const rh_choice_point *point,
                      size_t *choice);
  void *state;
  bool no_reduction;    // every launch and lock is a choice point, and all actions are tried
  bool orders_teardown; // `choose` also decides when aborts and faults strike
} rh_run_mode;

#endif
