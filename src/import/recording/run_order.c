#include "import/recording/run_order.h"

// The indices of a rank's events of one kind. These are its collectives in one group, which all
// count as all-reduces; its sends to or its receives from one peer there; or the syncs or the host
// functions of one stream.
typedef RH_VECTOR(uint32_t) sequence;

typedef struct event_index {
  const rh_trace *trace;
  rh_arena arena;
  rh_map sequences;
} event_index;

// `detail` is the peer or the stream.
static rh_key key_of(const rh_trace_group *group, uint32_t rank, rh_thunk_kind kind,
                     uint32_t detail) {
  const uint32_t fields[] = {rank, kind, detail};
  return rh_key_of_bytes(fields, sizeof fields, (uintptr_t)group);
}

static bool is_host_function(const rh_call_signature *signature) {
  return signature->kind == RH_THUNK_COMPUTE && !signature->operands->in.allocation &&
         !signature->operands->out.allocation;
}

static rh_status add_events(event_index *index, const rh_trace_rank *rank) {
  for (uint32_t i = 0; i < rank->events.count; i++) {
    const rh_trace_event *event = &rank->events.items[i];
    const rh_thunk_kind kind = event->signature->kind;
    if (!rh_communicates(kind) && kind != RH_THUNK_SYNC && !is_host_function(event->signature))
      continue;
    const rh_key key = !rh_communicates(kind) ? key_of(NULL, event->rank, kind, event->stream)
                       : rh_is_message(kind)
                           ? key_of(event->group, event->rank, kind, rh_event_peer(event))
                           : key_of(event->group, event->rank, RH_THUNK_ALL_REDUCE, RH_NONE);
    sequence *events;
    RH_TRY(RH_ENSURE(&index->sequences, &index->arena, key, events));
    RH_TRY(RH_PUSH(&index->arena, *events, i));
  }
  return RH_OK;
}

static size_t count_before(const sequence *events, uint32_t event) {
  size_t low = 0;
  for (size_t high = events->count; low < high;) {
    const size_t middle = low + (high - low) / 2;
    if (events->items[middle] < event)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static bool have_met(const event_index *index, rh_key sending, uint32_t after, rh_key receiving,
                     uint32_t before) {
  const sequence *sent = rh_map_get(&index->sequences, sending);
  const sequence *received = rh_map_get(&index->sequences, receiving);
  return sent && received && count_before(received, before) > count_before(sent, after);
}

static bool calls_order(const event_index *index, rh_event_position first,
                        rh_event_position second) {
  for (size_t i = 0; first.rank != second.rank && i < index->trace->groups.count; i++) {
    const rh_trace_group *group = index->trace->groups.items[i];
    if (have_met(index, key_of(group, first.rank, RH_THUNK_ALL_REDUCE, RH_NONE), first.index,
                 key_of(group, second.rank, RH_THUNK_ALL_REDUCE, RH_NONE), second.index) ||
        have_met(index, key_of(group, first.rank, RH_THUNK_SEND, second.rank), first.index,
                 key_of(group, second.rank, RH_THUNK_RECV, first.rank), second.index))
      return true;
  }
  return false;
}

static bool host_function_orders(const event_index *index, rh_event_position first,
                                 rh_event_position second) {
  const rh_trace_event *earlier = index->trace->ranks[first.rank].events.items;
  const rh_trace_event *later = index->trace->ranks[second.rank].events.items;
  const sequence *functions = rh_map_get(
      &index->sequences, key_of(NULL, second.rank, RH_THUNK_COMPUTE, later[second.index].stream));
  const size_t count = functions ? count_before(functions, second.index) : 0;
  const rh_event_timing *function = count ? later[functions->items[count - 1]].timing : NULL;
  const uint32_t streams[] = {earlier[first.index].stream, RH_EVENTS_STREAM, RH_NONE};
  for (size_t i = 0; function && i < RH_LENGTH(streams); i++) {
    const sequence *syncs =
        rh_map_get(&index->sequences, key_of(NULL, first.rank, RH_THUNK_SYNC, streams[i]));
    const size_t next = syncs ? count_before(syncs, first.index) : 0;
    const rh_event_timing *sync =
        syncs && next < syncs->count ? earlier[syncs->items[next]].timing : NULL;
    if (sync && sync->finished <= function->finished)
      return true;
  }
  return false;
}

static bool comes_before(const event_index *index, rh_event_position first,
                         rh_event_position second) {
  return calls_order(index, first, second) || host_function_orders(index, first, second);
}

rh_status rh_drop_ordered_races(rh_recording *recording) {
  const size_t count = recording->races.count;
  event_index index = {.trace = &recording->trace};
  rh_status status = RH_OK;
  for (uint32_t rank = 0; count && rank < index.trace->rank_count && !rh_failed(status); rank++)
    status = add_events(&index, &index.trace->ranks[rank]);
  recording->races.count = 0;
  for (size_t i = 0; i < count; i++) {
    const rh_recorded_race race = recording->races.items[i];
    const rh_event_position a = recording->events.items[race.earlier.event];
    const rh_event_position b = recording->events.items[race.later.event];
    if (!comes_before(&index, a, b) && !comes_before(&index, b, a))
      recording->races.items[recording->races.count++] = race;
  }
  rh_arena_free(&index.arena);
  return status;
}
