// A virtual host that an executor drives. This module tells the engine what only the executor
// knows: what it is blocked on, and what it may yet do.
#ifndef RH_MOCK_EXECUTORS_EXECUTOR_HOST_H
#define RH_MOCK_EXECUTORS_EXECUTOR_HOST_H

#include "mock/engine/host_thread.h"
#include "runtime/executor/executor.h"

typedef struct rh_executor_host {
  rh_virtual_host base;
  rh_task resume;
  rh_waiters waiters; // its own executor, while that is blocked before an action
  bool asks_always;   // if not, the executor asks before an action only while it is connecting
  const struct rh_device_faults *faults; // NULL unless a fault may stop its device
  struct rh_scheduled_host *scheduled;   // NULL unless a schedule orders its actions
} rh_executor_host;

static inline const rh_executor_host *rh_executor_host_of(const rh_virtual_host *host) {
  return (const rh_executor_host *)host;
}

// Blocks the executor before its action, until rh_executor_host_recheck with the same kind.
void rh_executor_host_block(rh_virtual_host *host, rh_wait_kind kind);

// Whether the action enqueues a kernel, a wait, a call, a group or a graph.
bool rh_is_launch(const rh_executor *executor, const rh_host_action *action);

// Whether it does, and has to wait for room in its device's launch queue.
bool rh_finds_queue_full(const rh_executor *executor, const rh_host_action *action);

// These are the entries of rh_host_callbacks that have their names.
rh_status rh_executor_host_must_connect(rh_virtual_host *host);
void rh_executor_host_recheck(rh_virtual_host *host, rh_wait_kind kind);
void rh_executor_host_catch_up(rh_virtual_host *host, const rh_completion *done);
void rh_executor_host_refresh(rh_virtual_host *host);
rh_status rh_executor_host_visit_awaited(const rh_virtual_host *host, rh_awaited_visitor *visit,
                                         void *state);
bool rh_executor_host_may_arrive(const rh_virtual_host *host, const rh_awaited *awaited);
const rh_virtual_stream *rh_executor_host_next_stream_for(const rh_virtual_host *host,
                                                          const rh_clique_key *key, size_t *cursor);

#endif
