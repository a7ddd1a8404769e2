#include "mock/findings/wait_reason.h"

#include "mock/engine/host_blocking.h"
#include "runtime/executor/executor.h"
#include "runtime/job/site.h"

const char *rh_format_absence(rh_absence absence, size_t devices) {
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

static rh_short_string actor_of(const rh_wait_node *node) {
  const rh_program *program = node->host->base.executor->program;
  const rh_virtual_device *device = (const rh_virtual_device *)node->host->base.device;
  const rh_short_string actor =
      node->stream ? rh_format("stream %s", rh_one_line(node->stream->base.name).text)
                   : rh_format("host");
  return device->hosts.count > 1
             ? rh_format("%s of %s", actor.text, rh_one_line(program->name).text)
             : actor;
}

// The host or stream of the same device that a node waits for.
static rh_short_string first_needed(const rh_wait_node *node) {
  do
    node = node->needs.items[0];
  while (rh_is_junction(node));
  return actor_of(node);
}

static void describe_stream(const rh_wait_node *node, rh_wait_reason *wait_reason) {
  const rh_call *call = rh_stream_current_call(node->stream);
  wait_reason->site = call->op.site;
  if (call->launch->places_behind) {
    wait_reason->waiting = rh_format("is queued behind %s", first_needed(node).text);
    wait_reason->advice =
        "calls on one communicator run in the order issued, even on different streams";
  } else if (!call->communicator) {
    wait_reason->waiting = rh_format("waits for %s", first_needed(node).text);
  } else {
    wait_reason->waiting = rh_format(
        call->launch->unfinished > 1 ? "and the rest of its group wait for" : "waits for");
    wait_reason->names_devices = true;
    wait_reason->awaits_peers = rh_call_is_message(call);
    wait_reason->advice =
        rh_call_is_message(call)
            ? "a send or recv holds its stream until the peer starts the matching "
              "call; put those that must overlap in one group"
            : "every rank of a clique must make the same calls, and all devices must "
              "use their cliques in one order";
  }
  // With no overlap, it holds up the calls of other cliques and streams.
  const rh_queue_entry *behind = call->is_on_communicator ? call->on_communicator.next : NULL;
  if (behind && behind->launch->communicator != call->communicator &&
      behind->launch->stream != call->stream &&
      !node->host->engine->state.assumed.values[RH_KERNEL_OVERLAP])
    wait_reason->advice =
        "kernels that cannot overlap run in the order issued, so all devices must "
        "issue their calls in one order, across cliques and streams";
}

// While a program acquires it is at no thunk, so the first that needs the clique stands in.
static const rh_thunk *first_mention(const rh_program *program, const char *clique) {
  for (size_t i = 0; i < program->job->thunks.count; i++) {
    const rh_thunk *thunk = program->job->thunks.items[i];
    if (thunk->home->program == program && thunk->info.clique == clique &&
        thunk->info.kind != RH_THUNK_BARRIER)
      return thunk;
  }
  return NULL;
}

static void describe_connection(const rh_pending_connect *pending, rh_wait_reason *wait_reason) {
  const bool is_with_peer = pending->kind != RH_CONNECT_COLLECTIVE;
  wait_reason->site = pending->site;
  wait_reason->names_devices = true;
  wait_reason->waiting =
      rh_format("%s, so the host waits for", is_with_peer ? "is its first with that peer"
                                                          : "is the first to need its connections");
  wait_reason->advice =
      is_with_peer
          ? "put the first sends and receives of a host in one group, or give both sides one order"
          : "a first collective blocks its host until every rank has called; use the cliques in "
            "one order, and let no rank wait for another host before its call";
}

static void describe_host(const rh_wait_node *node, rh_wait_reason *wait_reason) {
  static const struct {
    const char *before; // the wait's name
    const char *after;
    const char *advice;
  } waits[] = {
      [RH_WAIT_LOCAL_RANKS] =
          {"waits to acquire clique ", " with",
           "the devices of one process acquire a clique together, in one program"},
      [RH_WAIT_CLIQUE_LOCK] =
          {"waits for the lock of clique ", ", held on",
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
  const rh_executor *executor = node->host->base.executor;
  const rh_wait *wait = &executor->wait;
  wait_reason->site = rh_executor_site(executor, rh_executor_thunk(executor));
  wait_reason->names_devices = wait->kind < RH_LENGTH(waits) && waits[wait->kind].before;
  if (wait->kind == RH_WAIT_CONNECTION) {
    describe_connection(rh_connection_awaited(node->host), wait_reason);
  } else if (wait_reason->names_devices) {
    wait_reason->waiting =
        rh_format("%s%s%s", waits[wait->kind].before,
                  wait->name ? rh_one_line(wait->name).text : "", waits[wait->kind].after);
    wait_reason->advice = waits[wait->kind].advice;
  } else if (wait->kind == RH_WAIT_LAUNCH_QUEUE) {
    wait_reason->waiting =
        rh_format("finds the launch queue full, and waits for %s", first_needed(node).text);
    wait_reason->advice =
        "issue the call that the stream waits for before the queue fills behind it";
  } else {
    wait_reason->waiting = rh_format(
        "waits for %s%s", wait->kind == RH_WAIT_GPU_LOCK ? "the GPU's lock, held by the " : "",
        first_needed(node).text);
    if (wait->kind == RH_WAIT_GPU_LOCK)
      wait_reason->advice =
          "a program with exclusive_lock shares its GPU with no other until it has "
          "enqueued everything";
    else if (wait_reason->site.thunk && wait_reason->site.thunk->info.kind == RH_THUNK_ABORT)
      wait_reason->advice =
          "an abort may wait for the whole device; abort all cliques in one group";
  }
  wait_reason->doing =
      rh_format("the %s of the program", executor->phase > RH_PHASE_EXECUTE ? "end" : "start");
  if (executor->phase == RH_PHASE_ACQUIRE) {
    wait_reason->site.thunk = first_mention(executor->program, wait->name);
    wait_reason->is_ahead_of_site = true;
  }
}

rh_wait_reason rh_wait_reason_of(const rh_wait_node *node) {
  rh_wait_reason wait_reason = {.actor = actor_of(node)};
  if (node->stream)
    describe_stream(node, &wait_reason);
  else
    describe_host(node, &wait_reason);
  if (wait_reason.site.thunk)
    wait_reason.doing = rh_format("%s%s", wait_reason.is_ahead_of_site ? "preparing for " : "",
                                  rh_site_thunk(wait_reason.site.thunk).text);
  return wait_reason;
}

rh_short_string rh_format_missed_call(rh_absence absence, size_t devices,
                                      const rh_wait_node *waiter) {
  const rh_wait *wait = &waiter->host->base.executor->wait;
  const rh_wait_kind kind = waiter->stream ? RH_WAIT_NOTHING : wait->kind;
  if (absence >= RH_ABSENT_KILLED)
    return rh_format("%s, and %s awaited by %s%s", rh_format_absence(absence, devices),
                     devices > 1 ? "are" : "is",
                     rh_wait_reason_of(waiter).is_ahead_of_site ? "a host " : "",
                     rh_wait_reason_of(waiter).doing.text);
  if (absence == RH_ABSENT_KEPT_LOCK)
    return rh_format("never unlocked mutex %s", rh_one_line(wait->name).text);
  if (kind == RH_WAIT_SPLIT)
    return rh_format("never arrived to split off clique %s", rh_one_line(wait->name).text);
  if (kind == RH_WAIT_CREATE || kind == RH_WAIT_LOCAL_RANKS)
    return rh_format("never arrived to acquire clique %s", rh_one_line(wait->name).text);
  return rh_format("%s for %s",
                   absence == RH_ABSENT_ABORTED ? "aborted, and will not come" : "never arrived",
                   rh_wait_reason_of(waiter).doing.text);
}

const char *rh_absence_advice(rh_absence absence, const rh_wait_node *waiter) {
  if (absence >= RH_ABSENT_KILLED)
    return "the others merely wait; to go on, they have to abort the clique and use one without it";
  if (absence == RH_ABSENT_KEPT_LOCK)
    return "unlock every mutex before the program ends";
  if (absence == RH_ABSENT_ABORTED)
    return "an abort ends only that device's calls, so every rank has to abort";
  if (waiter->stream && absence != RH_ABSENT_NOT_RUN)
    return "look for a 'when' or a loop count that differs by device, here or earlier";
  if (absence == RH_ABSENT_NOT_RUN && waiter->host->base.executor->wait.kind != RH_WAIT_SPLIT)
    return "every member of a clique must run a program that uses it; look at each 'where'";
  return NULL;
}
