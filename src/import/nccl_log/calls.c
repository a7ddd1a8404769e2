// Assigns the logged calls to their ranks, and finds the communicators of those whose lines are
// torn.
#include "import/nccl_log/internal.h"
#include "runtime/thunks/classes.h"
#include "trace/evidence.h"

// NCCL's buffer for a peer. A send that fits can end before its receive begins.
#define LARGEST_BUFFERED_SEND ((uint64_t)4 << 20)

enum {
  MOST_CANDIDATES = 64 // for the place of a torn call
};

typedef struct assigner {
  rh_logs *logs;
  rh_trace *trace;
  rh_map streams;             // a rank's number for each, plus 1
  const rh_log_call **latest; // by rank
  rh_map successors;
  size_t unplaced;
  bool has_timeout;
} assigner;

// NCCL drops a collective of no elements, and one rank alone has nobody to wait for.
static bool is_dropped(const rh_log_call *call) {
  return call->handle->init.size == 1 ||
         (call->signature->count == 0 && call->signature->variant != RH_CALL_UNKNOWN &&
          !rh_is_message(call->signature->kind));
}

static void count_collectives(rh_logs *logs) {
  for (size_t i = 0; i < logs->calls.count; i++) {
    const rh_log_call *call = &logs->calls.items[i];
    rh_log_handle *handle = call->handle;
    if (!handle || !handle->communicator || is_dropped(call) ||
        rh_is_message(call->signature->kind))
      continue;
    if (++handle->collectives > handle->communicator->most_collectives)
      handle->communicator->most_collectives = handle->collectives;
  }
}

static rh_key key_of_call(const rh_log_call *call) {
  return rh_key_of(call->handle, (uintptr_t)call->signature);
}

// Notes which handle comes after each call. The assigner's own address marks that this varies.
static rh_status find_successors(assigner *a) {
  for (size_t i = 1; i < a->logs->calls.count; i++) {
    const rh_log_call *call = &a->logs->calls.items[i];
    if (!call->handle || !call[-1].handle || call[-1].process != call->process)
      continue;
    const void *known = rh_map_get(&a->successors, key_of_call(call - 1));
    RH_TRY(rh_map_put(&a->successors, a->trace->arena, key_of_call(call - 1),
                      known && known != call->handle ? (void *)a : call->handle));
  }
  return RH_OK;
}

// A torn collective belongs to a communicator on which its process is otherwise behind. Of several,
// it is the one that opCount shows, or else the one that always follows the call before.
static rh_status place_torn(assigner *a, size_t index) {
  rh_log_call *call = &a->logs->calls.items[index];
  rh_log_process *process = call->process;
  size_t candidates = 0;
  const rh_log_communicator *skipped = call->skipper ? call->skipper->communicator : NULL;
  if (skipped && skipped->is_numbered_by_op_count)
    return RH_OK;
  const void *expected = call->skipper ? call->skipper
                         : index       ? rh_map_get(&a->successors, key_of_call(call - 1))
                                       : NULL;
  for (rh_log_handle **link = &process->handles, *handle;
       !rh_is_message(call->signature->kind) && candidates < MOST_CANDIDATES && (handle = *link) &&
       handle->first_call <= index;) {
    // Torn calls come in order, so a handle that has ended or caught up is out for good.
    if (!handle->communicator || index >= handle->last_call ||
        handle->collectives >= handle->communicator->most_collectives) {
      *link = handle->next;
      continue;
    }
    if (!candidates++ || handle == expected ||
        (call->handle != expected && handle->init.device == call->device))
      call->handle = handle;
    link = &handle->next;
  }
  if (call->handle && call->handle->communicator->is_numbered_by_op_count)
    call->handle = NULL;
  process->is_damaged |= !call->handle || ((candidates > 1 || skipped) && call->handle != expected);
  if (!call->handle)
    return RH_OK;
  call->handle->collectives++;
  call->stream = call->handle->last_stream;
  return rh_trace_intern(
      a->trace, &(rh_call_signature){.kind = RH_THUNK_ALL_REDUCE, .variant = RH_CALL_UNKNOWN},
      &call->signature);
}

static rh_status number_stream(assigner *a, const rh_log_call *call, uint32_t *number) {
  const rh_key owner = rh_key_with(rh_key_of(call->process, (uintptr_t)call->handle->gpu), 0);
  uint64_t *known;
  RH_TRY(RH_ENSURE(&a->streams, a->trace->arena, rh_key_with(owner, call->stream), known));
  if (!*known) {
    RH_TRY(rh_logs_count(a->logs, owner, known));
    ++*known;
  }
  *number = (uint32_t)*known - 1;
  return RH_OK;
}

// The log does not show groups. Only a change of opCount proves that a launch has ended, and even
// then a small send does not hold up what follows.
static bool may_join(const rh_log_call *before, const rh_log_call *call) {
  if (!before || !rh_is_message(before->signature->kind) || !rh_is_message(call->signature->kind))
    return false;
  return before->handle != call->handle || before->op_count == call->op_count ||
         (before->signature->kind == RH_THUNK_SEND &&
          before->signature->count * rh_type_size(before->signature->type) <=
              LARGEST_BUFFERED_SEND);
}

static rh_status add_call(assigner *a, rh_log_handle *handle, rh_trace_event call) {
  rh_trace_rank *rank = &a->trace->ranks[handle->gpu->rank];
  call.group = &handle->communicator->group;
  rh_event_set_position(&call, handle->position);
  call.launch = (uint32_t)rank->events.count;
  call.state = handle->ending == RH_LOG_DESTROY ? RH_EVENT_FINISHED : RH_EVENT_ISSUED;
  return RH_PUSH(a->trace->arena, rank->events, call);
}

static rh_status assign_call(assigner *a, const rh_log_call *logged) {
  rh_log_handle *handle = logged->handle;
  const rh_log_communicator *c = handle->communicator;
  rh_trace_event call = {.signature = logged->signature,
                         .may_join = may_join(a->latest[handle->gpu->rank], logged)};
  const bool is_message = rh_event_is_message(&call);
  if (!is_message)
    call.sequence = c->is_numbered_by_op_count ? logged->op_count + 1 : ++handle->collectives;
  // Those who lack the last deduplicated lines would be named as suspects.
  if (c->fewest_deduplicated && call.sequence >= c->fewest_deduplicated)
    return RH_OK;
  if (c->group.unnamed || (is_message && rh_log_handle_lacks_init(handle) && c->group.is_guessed)) {
    rh_call_signature signature = *call.signature;
    signature.root = c->group.unnamed ? c->positions[signature.root] : RH_NONE;
    signature.root = !is_message && signature.root == RH_NONE ? 0 : signature.root;
    RH_TRY(rh_trace_intern(a->trace, &signature, &call.signature));
  }
  a->trace->ranks[handle->gpu->rank].is_interleaved |=
      a->latest[handle->gpu->rank] && logged->follows_other;
  a->latest[handle->gpu->rank] = logged;
  RH_TRY(number_stream(a, logged, &call.stream));
  return add_call(a, handle, call);
}

// An init that never ended is the last thing that its rank waits for.
static rh_status finish_handle(assigner *a, rh_log_handle *handle) {
  rh_trace_rank *rank = &a->trace->ranks[handle->gpu->rank];
  // A process that drives several GPUs writes all their lines to one file.
  if (handle->next && handle->next->gpu != handle->gpu)
    rank->is_interleaved = a->trace->ranks[handle->next->gpu->rank].is_interleaved = true;
  rank->has_closed |=
      handle->ending == RH_LOG_DESTROY || (handle->ending == RH_LOG_ABORT && !a->has_timeout);
  if (handle->is_complete || !handle->communicator || handle->communicator->is_initialized)
    return RH_OK;
  rh_trace_event call = {0};
  RH_TRY(rh_trace_intern(a->trace,
                         &(rh_call_signature){.kind = RH_THUNK_ALL_REDUCE, .variant = RH_CALL_INIT},
                         &call.signature));
  return add_call(a, handle, call);
}

// NCCL's warnings name a host, a process and a device, which only the init lines tie to a rank.
static rh_status name_processes(rh_logs *logs) {
  bool are_all_sure = logs->gpus.count == logs->trace->rank_count;
  for (size_t i = 0; i < logs->gpus.count; i++)
    are_all_sure &= logs->gpus.items[i]->has_sure_rank;
  for (size_t i = 0; logs->trace->facts.count && i < logs->gpus.count; i++) {
    const rh_log_gpu *gpu = logs->gpus.items[i];
    rh_fact fact = RH_FACT(RH_FACT_PRESENT, (uint32_t)gpu->rank);
    fact.source = rh_log_source.name;
    fact.host = gpu->first->process->host;
    fact.process = (uint32_t)gpu->first->process->id;
    fact.device = gpu->first->init.device + 1;
    // A container's first process has the id 1, and so may one of a rank that is not seen.
    if (gpu->has_sure_rank && (fact.process != 1 || are_all_sure))
      RH_TRY(rh_trace_add_fact(logs->trace, &fact));
  }
  return RH_OK;
}

rh_status rh_logs_assign_calls(rh_logs *logs) {
  rh_trace *trace = logs->trace;
  assigner a = {logs, trace, .has_timeout = rh_trace_has_fact(trace, RH_FACT_TIMED_OUT)};
  size_t torn = logs->lost_calls;
  RH_TRY(RH_NEW(trace->arena, a.latest, trace->rank_count));
  RH_TRY(name_processes(logs));
  count_collectives(logs);
  RH_TRY(rh_logs_find_gaps(logs));
  for (size_t i = 0; i < logs->calls.count; i++)
    torn += !logs->calls.items[i].handle;
  if (torn)
    RH_TRY(find_successors(&a));
  for (size_t i = 0; torn && i < logs->calls.count; i++)
    if (!logs->calls.items[i].handle)
      RH_TRY(place_torn(&a, i));
  for (size_t i = 0; i < logs->handles.count; i++) {
    rh_log_handle *handle = logs->handles.items[i];
    handle->collectives = 0;
    if (handle->communicator)
      handle->communicator->is_initialized |= handle->is_complete;
  }
  for (size_t i = 0; i < logs->calls.count; i++) {
    const rh_log_call *call = &logs->calls.items[i];
    if (!call->handle || is_dropped(call))
      continue;
    a.unplaced += !call->handle->communicator;
    if (call->handle->communicator)
      RH_TRY(assign_call(&a, call));
  }
  for (size_t i = 0; i < logs->handles.count; i++)
    RH_TRY(finish_handle(&a, logs->handles.items[i]));
  RH_TRY(rh_logs_report_gaps(logs));
  if (torn)
    RH_TRY(rh_trace_note(trace, "the lines of %zu call%s are torn", torn, rh_plural(torn)));
  trace->is_partial |= a.unplaced > 0;
  return a.unplaced ? rh_trace_note(trace,
                                    "%zu call%s left out: no init line says who is in their "
                                    "communicators",
                                    a.unplaced, a.unplaced == 1 ? " is" : "s are")
                    : RH_OK;
}
