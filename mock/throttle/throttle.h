// Holds back hosts that run far ahead of their streams, so that memory does not grow with the
// length of a run. A host's clock is not moved by this.
//
// On the simulator it changes no time: before the clock passes a moment, every host that could
// start work at that moment has been let go, whatever memory that takes.
#ifndef RH_MOCK_THROTTLE_THROTTLE_H
#define RH_MOCK_THROTTLE_THROTTLE_H

#include <assert.h>

#include "mock/engine/engine.h"

// Chooses the policy and the windows, as a drive begins.
rh_status rh_throttle_begin(rh_engine *engine);

// A host with an idle stream gets further, since it may soon have work for that.
static inline uint32_t rh_host_window(const rh_engine *engine, const rh_virtual_host *host) {
  const rh_throttle *throttle = &engine->state.throttle;
  return host->busy_streams < host->streams.count ? throttle->wide_window : throttle->window;
}

static inline bool rh_host_is_far_ahead(const rh_engine *engine, const rh_virtual_host *host) {
  return host->base.executor && host->pending >= rh_host_window(engine, host);
}

// Call it when the running host has launched something. Where hosts compete, each acts only once
// the event queue has reached its clock, so that the earlier one wins.
static inline void rh_throttle_note_launch(const rh_engine *engine, rh_virtual_host *host) {
  host->base.should_yield =
      rh_host_is_far_ahead(engine, host) ||
      (engine->state.throttle.policy == RH_THROTTLE_NO_HOST && !host->is_in_graph &&
       host->clock.time > engine->state.event_queue.latest);
}

// A host that was held back goes on once it has no more launches pending than this.
static inline uint32_t rh_host_low_water(const rh_engine *engine, const rh_virtual_host *host) {
  return rh_host_window(engine, host) - engine->state.throttle.window / 2 - 1;
}

// At the host's own time. Hosts that compete go after the streams' work of that moment, and in a
// fixed order, since the order in which they were woken depends on unrelated devices.
rh_status rh_throttle_schedule_turn(rh_engine *engine, rh_virtual_host *host);

// These two surround each turn of a host. The first says whether it may take the turn. The second
// holds it back, or schedules its next turn unless it is blocked.
rh_status rh_throttle_admit(rh_engine *engine, rh_virtual_host *host, bool *is_admitted);
rh_status rh_throttle_end_turn(rh_engine *engine, rh_virtual_host *host);

// For a host that is held back or waits for other hosts, when some of its work has ended.
rh_status rh_throttle_reconsider(rh_engine *engine, rh_virtual_host *host);

// Lets go of all hosts if one that waits for them could start work. Call it before time passes.
rh_status rh_throttle_end_moment(rh_engine *engine);

// Doubles the windows.
rh_status rh_throttle_widen(rh_engine *engine);

// The simulator calls this for work that it starts. A wait for a connection can make work late, and
// then the job is simulated again.
static inline void rh_throttle_assert_on_time(const rh_engine *engine, rh_nanoseconds start) {
  const rh_engine_state *state = &engine->state;
  assert(start >= state->event_queue.latest || state->throttle.policy == RH_THROTTLE_ANY_HOST ||
         state->connections.latest_delay);
}

#endif
