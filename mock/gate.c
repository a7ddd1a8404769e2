#include "mock/gate.h"

#include "mock/faults.h"
#include "mock/hazard_report.h"
#include "mock/holes.h"
#include "mock/ordering.h"
#include "mock/turns.h"
#include "runtime/executor.h"
#include "runtime/graph.h"

// From one rank to another. Each array has the receiver's side, then the sender's.
typedef struct rh_connection {
  rh_virtual_host *hosts[2];
  rh_nanoseconds times[2];
} connection;

rh_status rh_gates_begin(rh_world *world) {
  rh_world_state *state = &world->state;
  const bool takes_turns = rh_turns_are_taken(world);
  const bool is_for_all = takes_turns || state->assumed.values[RH_FIRST_USE_BLOCKS_HOST] ||
                          state->assumed.values[RH_LAUNCH_QUEUE] != RH_UNLIMITED;
  for (size_t i = 0; i < state->hosts.count; i++) {
    rh_virtual_host *host = state->hosts.items[i];
    if (host->is_finished || !(is_for_all || ((rh_virtual_device *)host->base.device)->is_doomed))
      continue;
    RH_TRY(RH_NEW(&state->arena, host->gate, 1));
    host->base.executor->is_gated = true;
    if (takes_turns)
      RH_TRY(rh_turns_join(host));
  }
  return RH_OK;
}

void rh_gate_nudge(rh_virtual_host *host, rh_wait_kind kind) {
  if (host->gate && host->base.executor->wait.kind == kind)
    rh_wake_all(&host->gate->waiters);
}

rh_status rh_gate_greet(rh_world *world, const rh_call *launch) {
  rh_world_state *state = &world->state;
  rh_virtual_host *host = rh_virtual_host_of(&launch->stream->base);
  for (const rh_call *call = launch; call; call = call->sibling) {
    if (!rh_call_is_message(call) || call->peer.value == call->communicator->base.rank.value)
      continue;
    const bool sends = call->signature.kind == RH_THUNK_SEND;
    const rh_virtual_communicator *own = call->communicator;
    const rh_virtual_communicator *peer = &own->clique->ranks[call->peer.value];
    connection *c;
    RH_TRY(RH_ENSURE(&state->connections, &state->arena,
                     rh_key_of(sends ? own : peer, (uintptr_t)(sends ? peer : own)), c));
    if (c->hosts[sends])
      continue;
    c->hosts[sends] = host;
    c->times[sends] = host->clock.time;
    RH_TRY(RH_PUSH(&state->arena, host->gate->greetings,
                   (rh_greeting){c, own, call->peer, call->op.site}));
    if (c->hosts[!sends])
      rh_gate_nudge(c->hosts[!sends], RH_WAIT_CONNECTION);
  }
  return RH_OK;
}

static bool awaits_connection(rh_virtual_host *host) {
  for (; host->gate->greetings.count; host->gate->greetings.count--) {
    const rh_greeting *last = rh_gate_awaited(host->gate);
    const connection *c = last->connection;
    if (!(c->hosts[0] && c->hosts[1]) && !last->communicator->is_aborted)
      return true;
    host->clock.time = RH_GREATER(host->clock.time, RH_GREATER(c->times[0], c->times[1]));
  }
  return false;
}

bool rh_is_launch(const rh_executor *executor, const rh_host_action *action) {
  if (!action->thunk || action->thunk->home->graph)
    return false;
  switch (action->thunk->info.kind) {
  case RH_THUNK_GRAPH:
    return action->stage == RH_GRAPH_LAUNCH;
  case RH_THUNK_GROUP:
    return action->stage > 0 && executor->group_depth == 1 && executor->is_group_begun;
  case RH_THUNK_ASYNC_START:
    return action->stage == 0;
  case RH_THUNK_WHILE:
  case RH_THUNK_CONDITIONAL:
  case RH_THUNK_RECORD:
    return false;
  default:
    return action->thunk->class->place == RH_ON_STREAM &&
           !(executor->group_depth && rh_communicates(action->thunk->info.kind));
  }
}

static rh_status before(rh_executor *executor, const rh_host_action *action) {
  rh_virtual_host *host = (rh_virtual_host *)executor->host;
  const uint64_t queue = host->world->state.assumed.values[RH_LAUNCH_QUEUE];
  rh_wait_kind wait = awaits_connection(host) ? RH_WAIT_CONNECTION : RH_WAIT_NOTHING;
  bool stops = false;
  if (!wait)
    RH_TRY(rh_faults_stop_host(host, action, &stops));
  if (stops)
    wait = RH_WAIT_FOR_EVER;
  if (!wait && host->queue_entries >= queue && rh_is_launch(executor, action))
    wait = RH_WAIT_LAUNCH_QUEUE;
  if (!wait)
    return host->gate->process ? rh_turns_ask(host, action) : RH_OK;
  rh_park(executor, &host->gate->waiters, (rh_wait){wait, NULL, host->gate});
  return RH_OK;
}

static rh_status look(rh_executor *executor, const rh_thunk *thunk, const rh_region *region,
                      bool *is_defined) {
  rh_virtual_host *host = (rh_virtual_host *)executor->host;
  rh_region first = {.count = 1, .offset = region->offset, .use = region->use};
  rh_phrase why;
  rh_holes_find(host->base.device, &first, &why);
  *is_defined = first.count == 0;
  if (!*is_defined)
    RH_TRY(rh_report_undefined(host, thunk, region, why.text));
  return rh_races_check_look(host, thunk, region);
}

const rh_watcher rh_virtual_watcher = {before, rh_ordering_give, rh_ordering_take, look,
                                       rh_holes_find};
