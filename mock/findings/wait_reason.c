#include "mock/findings/wait_reason.h"

#include "mock/engine/connections.h"
#include "runtime/job/site.h"

static const struct {
  const char *before; // the wait's name
  const char *after;
  const char *advice;
} waits_for_hosts[] = {
    [RH_WAIT_LOCAL_RANKS] =
        {"waits to acquire clique ", " with",
         "the devices of one process acquire a clique together, in one program"},
    [RH_WAIT_CLIQUE_LOCK] = {"waits for the lock of clique ", ", held on",
                             "a program keeps its cliques locked until it has enqueued everything"},
    [RH_WAIT_CREATE] =
        {"waits to create clique ", " with",
         "making a clique blocks the host until every member comes; make cliques in one order"},
    [RH_WAIT_SPLIT] = {"waits to split off clique ", " with",
                       "every rank of the parent must join a split; one that has its group "
                       "cached, or has none, stays away"},
    [RH_WAIT_BARRIER] = {"waits for the other hosts of ", ", on",
                         "every host of the clique must reach a barrier equally often"},
    [RH_WAIT_MUTEX] =
        {"waits for mutex ", ", held on",
         "while holding a mutex, neither take it again nor wait for those who need it"},
};

static rh_actor actor_of(const rh_wait_node *node) {
  return (rh_actor){node->stream ? node->stream->base.name : NULL,
                    rh_virtual_device_of(node->host)->hosts.count > 1 ? node->host->name : NULL};
}

// Notes the first host or stream that the node waits for.
static void note_other(const rh_wait_node *node, rh_stuck_kind code, rh_wait_reason *reason) {
  const rh_wait_node *other = node;
  do
    other = other->needs.items[0];
  while (rh_is_and_or_node(other));
  reason->code = code;
  reason->other = other->host ? actor_of(other) : (rh_actor){0};
  reason->is_other_remote = other->device.value != node->device.value;
}

static void explain_stream(const rh_wait_node *node, rh_wait_reason *reason) {
  const rh_call *call = rh_stream_current_call(node->stream);
  reason->site = call->op.site;
  reason->awaits_peer = rh_call_is_message(call);
  if (call->launch->queues_blocking)
    note_other(node, RH_STUCK_QUEUED, reason);
  else if (!call->communicator)
    note_other(node, RH_STUCK_ON_EVENT, reason);
  else
    reason->code = call->launch->unfinished > 1 ? RH_STUCK_WITH_GROUP : RH_STUCK_ON_RANKS;
  const rh_queue_entry *behind = call->is_on_communicator ? call->on_communicator.next : NULL;
  reason->blocks_kernels = behind && behind->launch->communicator != call->communicator &&
                           behind->launch->stream != call->stream &&
                           !node->host->engine->state.assumed.values[RH_KERNEL_OVERLAP];
}

static void explain_host(const rh_wait_node *node, rh_wait_reason *reason) {
  const rh_blocked_on *blocked_on = &node->host->blocked_on;
  reason->kind = blocked_on->kind;
  reason->stage = node->host->stage;
  reason->site = blocked_on->site;
  if (reason->kind == RH_WAIT_CONNECTION) {
    const rh_pending_connect *pending = rh_connection_awaited(node->host);
    // A client that makes the connections itself leaves none pending.
    const bool awaits_all = pending ? pending->kind == RH_CONNECT_COLLECTIVE
                                    : !rh_is_message(reason->site.thunk->info.kind);
    reason->site = pending ? pending->site : reason->site;
    reason->code = awaits_all ? RH_STUCK_CONNECTING_ALL : RH_STUCK_CONNECTING_PEER;
  } else if (reason->kind < RH_LENGTH(waits_for_hosts) && waits_for_hosts[reason->kind].before) {
    reason->code = RH_STUCK_ON_HOSTS;
    reason->name = blocked_on->name;
  } else {
    note_other(node, RH_STUCK_ON_OTHER, reason);
  }
}

rh_wait_reason rh_wait_reason_of(const rh_wait_node *node) {
  if (node->kind == RH_NODE_ABSENT_DEVICE)
    return (rh_wait_reason){RH_STUCK_ABSENT, node->absence};
  rh_wait_reason reason = {.actor = actor_of(node)};
  if (node->stream)
    explain_stream(node, &reason);
  else
    explain_host(node, &reason);
  return reason;
}

static uint64_t hash_of(const char *name) {
  return name ? rh_key_of_text(name).low : 0;
}

rh_key rh_wait_reason_key(const rh_wait_reason *reason) {
  // A stream's sync and the whole device's are stuck alike.
  const rh_wait_kind kind = reason->kind == RH_WAIT_DEVICE ? RH_WAIT_STREAM : reason->kind;
  const uint64_t fields[] = {reason->code,
                             reason->absence,
                             kind,
                             reason->is_other_remote,
                             (uintptr_t)reason->site.thunk,
                             hash_of(reason->name),
                             hash_of(reason->actor.stream),
                             hash_of(reason->actor.program),
                             hash_of(reason->other.stream),
                             hash_of(reason->other.program)};
  return rh_key_of_bytes(fields, sizeof fields, 0);
}

bool rh_wait_reason_names_devices(const rh_wait_reason *reason) {
  return reason->code != RH_STUCK_ABSENT &&
         (reason->is_other_remote ||
          (reason->code != RH_STUCK_QUEUED && reason->code != RH_STUCK_ON_EVENT &&
           reason->code != RH_STUCK_ON_OTHER));
}

rh_short_string rh_format_actor(rh_actor actor) {
  return rh_format("%s%s%s%s", actor.stream ? "stream " : "host",
                   actor.stream ? rh_one_line(actor.stream).text : "", actor.program ? " of " : "",
                   actor.program ? rh_one_line(actor.program).text : "");
}

rh_short_string rh_format_blocked_call(const rh_wait_reason *reason) {
  if (!reason->site.thunk)
    return rh_format("the %s of the program",
                     reason->stage == RH_HOST_ISSUED_ALL ? "end" : "start");
  return rh_format("%s%s", reason->stage == RH_HOST_ACQUIRING ? "preparing for " : "",
                   rh_site_thunk(reason->site.thunk).text);
}

static const char *format_absence(rh_absence absence, size_t devices) {
  static const char *const phrases[] = {
      [RH_ABSENT_FINISHED] = "finished without arriving",
      [RH_ABSENT_ISSUED_ALL] = "issued every thunk without arriving",
      [RH_ABSENT_NOT_RUN] = "runs no program that could arrive",
      [RH_ABSENT_ABORTED] = "aborted the communicator",
      [RH_ABSENT_KEPT_LOCK] = "finished without unlocking the mutex",
      [RH_ABSENT_KILLED] = "was killed",
      [RH_ABSENT_FROZEN] = "is frozen",
  };
  static const char *const plurals[RH_LENGTH(phrases)] = {
      [RH_ABSENT_NOT_RUN] = "run no program that could arrive",
      [RH_ABSENT_KILLED] = "were killed",
      [RH_ABSENT_FROZEN] = "are frozen",
  };
  return devices > 1 && plurals[absence] ? plurals[absence] : phrases[absence];
}

static rh_short_string format_name(const rh_wait_reason *reason) {
  return rh_one_line(reason->name ? reason->name : "");
}

rh_short_string rh_format_waiting(const rh_wait_reason *reason, size_t devices) {
  const rh_short_string other =
      rh_format("%s%s", rh_format_actor(reason->other).text, reason->is_other_remote ? " on" : "");
  switch (reason->code) {
  case RH_STUCK_ABSENT:
    return rh_format("%s", format_absence(reason->absence, devices));
  case RH_STUCK_QUEUED:
    return rh_format("is queued behind %s", other.text);
  case RH_STUCK_ON_RANKS:
    return rh_format("waits for");
  case RH_STUCK_WITH_GROUP:
    return rh_format("and the rest of its group wait for");
  case RH_STUCK_CONNECTING_PEER:
    return rh_format("is its first with that peer, so the host waits for");
  case RH_STUCK_CONNECTING_ALL:
    return rh_format("is the first to need its connections, so the host waits for");
  case RH_STUCK_ON_HOSTS:
    return rh_format("%s%s%s", waits_for_hosts[reason->kind].before, format_name(reason).text,
                     waits_for_hosts[reason->kind].after);
  default:
    return rh_format(
        "%swaits for %s%s",
        reason->kind == RH_WAIT_LAUNCH_QUEUE ? "finds the launch queue full, and " : "",
        reason->kind == RH_WAIT_GPU_LOCK ? "the GPU's lock, held by the " : "", other.text);
  }
}

rh_short_string rh_format_missed_call(rh_absence absence, size_t devices,
                                      const rh_wait_reason *waiter) {
  if (absence >= RH_ABSENT_KILLED)
    return rh_format(
        "%s, and %s awaited by %s%s", format_absence(absence, devices), devices > 1 ? "are" : "is",
        waiter->stage == RH_HOST_ACQUIRING ? "a host " : "", rh_format_blocked_call(waiter).text);
  if (absence == RH_ABSENT_KEPT_LOCK)
    return rh_format("never unlocked mutex %s", format_name(waiter).text);
  if (waiter->kind == RH_WAIT_SPLIT)
    return rh_format("never arrived to split off clique %s", format_name(waiter).text);
  if (waiter->kind == RH_WAIT_CREATE || waiter->kind == RH_WAIT_LOCAL_RANKS)
    return rh_format("never arrived to acquire clique %s", format_name(waiter).text);
  return rh_format("%s for %s",
                   absence == RH_ABSENT_ABORTED ? "aborted, and will not come" : "never arrived",
                   rh_format_blocked_call(waiter).text);
}

static const char *advice_for_sync(const rh_wait_reason *reason) {
  if (reason->kind == RH_WAIT_LAUNCH_QUEUE)
    return "issue the call that the stream waits for before the queue fills behind it";
  if (reason->kind == RH_WAIT_GPU_LOCK)
    return "a program with exclusive_lock shares its GPU with no other until it has enqueued "
           "everything";
  return reason->site.thunk && reason->site.thunk->info.kind == RH_THUNK_ABORT
             ? "an abort may wait for the whole device; abort all cliques in one group"
             : NULL;
}

const char *rh_wait_advice(const rh_wait_reason *reason) {
  if (reason->blocks_kernels)
    return "kernels that cannot overlap run in the order issued, so all devices must issue their "
           "calls in one order, across cliques and streams";
  switch (reason->code) {
  case RH_STUCK_QUEUED:
    return "calls on one communicator run in the order issued, even on different streams";
  case RH_STUCK_ON_RANKS:
  case RH_STUCK_WITH_GROUP:
    return reason->awaits_peer ? "a send or recv holds its stream until the peer starts the "
                                 "matching call; put those that must overlap in one group"
                               : "every rank of a clique must make the same calls, and all devices "
                                 "must use their cliques in one order";
  case RH_STUCK_CONNECTING_PEER:
    return "put the first sends and receives of a host in one group, or give both sides one order";
  case RH_STUCK_CONNECTING_ALL:
    return "a first collective blocks its host until every rank has called; use the cliques in "
           "one order, and let no rank wait for another host before its call";
  case RH_STUCK_ON_HOSTS:
    return waits_for_hosts[reason->kind].advice;
  case RH_STUCK_ON_OTHER:
    return advice_for_sync(reason);
  default:
    return NULL;
  }
}

const char *rh_absence_advice(rh_absence absence, const rh_wait_reason *waiter) {
  if (absence >= RH_ABSENT_KILLED)
    return "the others merely wait; to go on, they have to abort the clique and use one without it";
  if (absence == RH_ABSENT_KEPT_LOCK)
    return "unlock every mutex before the program ends";
  if (absence == RH_ABSENT_ABORTED)
    return "an abort ends only that device's calls, so every rank has to abort";
  if (waiter->actor.stream && absence != RH_ABSENT_NOT_RUN)
    return waiter->site.thunk && !waiter->site.thunk->info.line && waiter->site.thunk->info.source
               ? "look for a branch or a loop count that differs by rank, here or earlier"
               : "look for a 'when' or a loop count that differs by device, here or earlier";
  if (absence == RH_ABSENT_NOT_RUN && waiter->kind != RH_WAIT_SPLIT)
    return "every member of a clique must run a program that uses it; look at each 'where'";
  return NULL;
}
