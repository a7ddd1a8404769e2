// All that the engine calls outwards, besides its timing model. Observers follow the work, and each
// keeps its own state. Host callbacks answer what only the owner of a host can know.
#ifndef RH_MOCK_ENGINE_HOOKS_H
#define RH_MOCK_ENGINE_HOOKS_H

#include "rehearse/collectives.h"
#include "rehearse/executor.h"

typedef struct rh_call rh_call;
typedef struct rh_fence rh_fence;
typedef struct rh_match rh_match;
typedef struct rh_operand rh_operand;
typedef struct rh_virtual_communicator rh_virtual_communicator;
typedef struct rh_virtual_event rh_virtual_event;
typedef struct rh_virtual_host rh_virtual_host;
typedef struct rh_virtual_stream rh_virtual_stream;

// An observer's state starts with this struct.
typedef struct rh_observer {
  const struct rh_observer_hooks *hooks;
  struct rh_observer *next;
} rh_observer;

// Any hook may be NULL.
typedef struct rh_observer_hooks {
  // The order in which hosts enqueue and wait. The first two are only for watched locations. A sync
  // with no stream is of the whole device.
  rh_status (*call_created)(rh_observer *self, const rh_call *call, const rh_operation *operation);
  rh_status (*launch_enqueued)(rh_observer *self, const rh_call *launch);
  rh_status (*event_recorded)(rh_observer *self, const rh_virtual_stream *stream,
                              const rh_virtual_event *event);
  rh_status (*event_awaited)(rh_observer *self, const rh_virtual_stream *stream,
                             const rh_virtual_event *event);
  rh_status (*synchronized)(rh_observer *self, const rh_virtual_host *host,
                            const rh_virtual_stream *stream);

  // The movement of data, only for calls that have operands. An eager send copies its operand, and
  // an abort abandons a call.
  rh_status (*operand_bound)(rh_observer *self, const rh_call *call, const rh_region *region,
                             rh_operand *operand);
  rh_status (*operand_copied)(rh_observer *self, rh_operand *copy);
  rh_status (*copy_released)(rh_observer *self, rh_operand *copy);
  rh_status (*kernel_ended)(rh_observer *self, const rh_call *call);
  rh_status (*transfer_ended)(rh_observer *self, const rh_match *match);
  rh_status (*call_abandoned)(rh_observer *self, const rh_call *call);

  // Calls that should not have met. An observer of the first two must end the run with a finding.
  rh_status (*calls_differ)(rh_observer *self, const rh_match *match);
  rh_status (*sizes_differ)(rh_observer *self, const rh_call *sender, int64_t sent,
                            const rh_call *receiver, int64_t expected);
  rh_status (*labels_met)(rh_observer *self, const rh_match *match);

  // Time and order. `kernel_timed` may change the call's duration. The next two are for transfers
  // under `defers_work`: an observer that sets `*is_deferred` later calls rh_launch_start_calls or
  // rh_match_begin itself.
  rh_status (*kernel_timed)(rh_observer *self, rh_call *call);
  rh_status (*launch_ready)(rh_observer *self, rh_call *launch, bool *is_deferred);
  rh_status (*match_ready)(rh_observer *self, rh_match *match, bool *is_deferred);
  rh_status (*aborted)(rh_observer *self, const rh_virtual_communicator *communicator);
} rh_observer_hooks;

// Calls a hook of each observer that has it, and returns from the function if one fails.
#define RH_NOTIFY(engine, hook, ...)                                                       \
  for (rh_observer *rh_each = (engine)->state.observers; rh_each; rh_each = rh_each->next) \
    if (rh_each->hooks->hook)                                                              \
  RH_TRY(rh_each->hooks->hook(rh_each, __VA_ARGS__))

// Someone for whom a host waits: another host, or any host of a device that has yet to arrive.
typedef struct rh_awaited {
  rh_device_id device;
  const rh_virtual_host *host; // NULL for an arrival
  const rh_clique_key *key;    // the clique that it has to arrive at, or NULL
  const void *program;         // for `may_arrive`: the only program that will do, or NULL
} rh_awaited;

typedef rh_status rh_awaited_visitor(void *state, const rh_awaited *awaited);

// Any callback may be NULL.
typedef struct rh_host_callbacks {
  // The host has enqueued a launch, or one of its launches has finished.
  void (*launched)(rh_virtual_host *host);
  rh_status (*retired)(rh_virtual_host *host);

  // The host has a connection pending, and must ask rh_connections_block before it goes on.
  rh_status (*must_connect)(rh_virtual_host *host);

  // If the host waits for a connection or for the launch queue, as `kind` says, it may be over.
  void (*recheck)(rh_virtual_host *host, rh_wait_kind kind);

  // The running host is about to finish `done`, and first advances its clock to those of its
  // waiters.
  void (*catch_up)(rh_virtual_host *host, const rh_completion *done);

  // The rest serve the wait graph. This one updates the host's `stage` and `blocked_on`.
  void (*refresh)(rh_virtual_host *host);

  // Visits all whom the host waits for, if it is blocked outside the engine, as on a lock.
  rh_status (*visit_awaited)(const rh_virtual_host *host, rh_awaited_visitor *visit, void *state);

  // Whether the host's program has any part in that clique. Without the callback it may have.
  bool (*may_arrive)(const rh_virtual_host *host, const rh_awaited *awaited);

  // The next stream on which the host may yet use the clique, or NULL. `*cursor` starts at 0.
  // Without the callback it may use any stream, even a new one.
  const rh_virtual_stream *(*next_stream_for)(const rh_virtual_host *host, const rh_clique_key *key,
                                              size_t *cursor);
} rh_host_callbacks;

#endif
