// What holds a host up between its thunks: a lost device, a full launch queue, a connection that
// waits for its peers, or a schedule. Hosts to which none of these can happen have no gate.
#ifndef RH_MOCK_ENGINE_HOST_BLOCKING_H
#define RH_MOCK_ENGINE_HOST_BLOCKING_H

#include "mock/engine/connections.h"
#include "runtime/executor/completion.h"
#include "runtime/executor/host_observer.h"

typedef struct rh_gate {
  rh_waiters waiters; // its own executor, at most
  bool is_permanent;  // if not, the executor asks only while it has connections pending

  RH_VECTOR(rh_pending_connect) connects;
  bool is_connecting;
  rh_nanoseconds connecting_since;

  // See mock/schedule/scheduler.h.
  rh_host_action action; // that it waits to take
  bool has_turn;
  rh_task reentry; // under a seed, which shuffles it among the tasks of its moment
  uint64_t actions;
  uint64_t visit; // marks for two walks, of which one runs inside the other
  uint64_t search;
  struct rh_process_hosts *process;
  bool was_launch;      // the action that it took last
  bool has_spent_time;  // it has launched work or slept
  rh_nanoseconds slept; // in all, which its clock has passed whatever the timing
} rh_gate;

// Gives a gate to each host that needs one, as a drive begins.
rh_status rh_gates_begin(rh_engine *engine);

// Has the host ask before its next action.
rh_status rh_gate_ensure(rh_virtual_host *host);

// Has the host look again, if it waits at its gate for that.
void rh_gate_nudge(rh_virtual_host *host, rh_wait_kind kind);

// Whether the action enqueues a kernel, a wait, a call, a group or a graph.
bool rh_is_launch(const rh_executor *executor, const rh_host_action *action);

// Whether it does, and has to wait for room in its device's launch queue.
bool rh_finds_queue_full(const rh_executor *executor, const rh_host_action *action);

extern const rh_host_observer rh_virtual_watcher;

#endif
