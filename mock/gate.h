// What holds a host up between its thunks: a lost device, a full launch queue, a first message that
// waits for its peer, or a schedule. Hosts to which none of these can happen have no gate.
#ifndef RH_MOCK_GATE_H
#define RH_MOCK_GATE_H

#include "mock/call.h"
#include "runtime/waiting.h"
#include "runtime/watcher.h"

// The first send or receive between two ranks.
typedef struct rh_greeting {
  const struct rh_connection *connection;
  const rh_virtual_communicator *communicator;
  rh_rank peer;
  rh_site site;
} rh_greeting;

typedef struct rh_gate {
  rh_waiters waiters; // its own executor, at most
  RH_VECTOR(rh_greeting) greetings;

  // See turns.h.
  rh_host_action action; // that it waits to take
  bool has_turn;
  rh_task reentry; // under a seed, which shuffles it among the tasks of its moment
  uint64_t actions;
  uint64_t visit; // marks for two walks, of which one runs inside the other
  uint64_t search;
  struct rh_process_hosts *process;
} rh_gate;

static inline const rh_greeting *rh_gate_awaited(const rh_gate *gate) {
  return &gate->greetings.items[gate->greetings.count - 1];
}

// Gives a gate to each host that needs one, as a drive begins.
rh_status rh_gates_begin(rh_world *world);

// Notes the launch's first messages, as it is enqueued.
rh_status rh_gate_greet(rh_world *world, const rh_call *launch);

// Has the host look again, if it waits at its gate for that.
void rh_gate_nudge(rh_virtual_host *host, rh_wait_kind kind);

// Whether the action enqueues a kernel, a wait, a call, a group or a graph.
bool rh_is_launch(const rh_executor *executor, const rh_host_action *action);

extern const rh_watcher rh_virtual_watcher;

#endif
