#include "import/recording/recording.h"

#include <ctype.h>

enum {
  MOST_REPORTED_RACES = 20,
  LONGEST_CLIQUE_NAME = 60
};

static const rh_trace_source recording_source = {
    "recording", "recording", "recording", "c", .has_completion = true, .has_stream_edges = true};

rh_status rh_recording_open(rh_recording *recording, rh_arena *arena, uint32_t device_count) {
  *recording = (rh_recording){{arena, &recording_source, .rank_count = device_count}};
  return RH_NEW(arena, recording->trace.ranks, device_count);
}

rh_status rh_recording_intern(rh_recording *recording, const char *text, const char **interned) {
  rh_arena *arena = recording->trace.arena;
  const char **kept;
  *interned = NULL;
  if (!text || !*text)
    return RH_OK;
  RH_TRY(RH_ENSURE(&recording->texts, arena, rh_key_of_text(text), kept));
  if (!*kept)
    RH_TRY(rh_arena_copy_string(arena, text, kept));
  *interned = *kept;
  return RH_OK;
}

static rh_status name_clique(rh_recording *recording, const char *wanted, const char **name) {
  rh_short_string stem = wanted && *wanted
                             ? rh_format("%s%.*s", isalpha((unsigned char)*wanted) ? "" : "group_",
                                         LONGEST_CLIQUE_NAME, wanted)
                             : rh_format("c%zu", recording->trace.groups.count);
  for (char *at = stem.text; *at; at++)
    if (!isalnum((unsigned char)*at))
      *at = '_';
  uint32_t *uses;
  for (;;) {
    RH_TRY(RH_ENSURE(&recording->clique_names, recording->trace.arena, rh_key_of_text(stem.text),
                     uses));
    if (++*uses == 1)
      return rh_recording_intern(recording, stem.text, name);
    stem = rh_format("%s_%u", stem.text, *uses);
  }
}

rh_status rh_recording_add_clique(rh_recording *recording, const char *name,
                                  const rh_device_set *devices) {
  rh_trace *trace = &recording->trace;
  rh_trace_group *group;
  RH_TRY(RH_NEW(trace->arena, group, 1));
  RH_TRY(name_clique(recording, name, &group->name));
  for (size_t i = 0; i < devices->count; i++)
    RH_TRY(RH_PUSH(trace->arena, group->members,
                   (rh_trace_member){(uint32_t)devices->items[i].value}));
  return RH_PUSH(trace->arena, trace->groups, group);
}

// Devices that allocate in the same order get the same names.
static rh_status name_range(rh_recording *recording, uint32_t device,
                            const rh_recorded_range *recorded, rh_byte_range *range) {
  *range = (rh_byte_range){NULL, recorded->offset, recorded->bytes};
  if (recorded->memory == RH_MEMORY_NONE)
    return RH_OK;
  const rh_short_string name =
      recorded->memory == RH_MEMORY_PAGEABLE ? rh_format("host")
      : recorded->memory == RH_MEMORY_PINNED ? rh_format("host%u", recorded->allocation)
      : recorded->device == device           ? rh_format("m%u", recorded->allocation)
                                   : rh_format("d%u_m%u", recorded->device, recorded->allocation);
  return rh_recording_intern(recording, name.text, &range->allocation);
}

static rh_status intern_operands(rh_recording *recording, const rh_recorded_event *e,
                                 const rh_call_operands **interned) {
  rh_call_operands o = {.event = e->cuda_event,
                        .awaited_stream = e->awaited_stream,
                        .awaited_rank = e->awaited_device,
                        .is_in_graph = e->flags & RH_IN_GRAPH};
  RH_TRY(rh_recording_intern(recording, e->name, &o.name));
  RH_TRY(name_range(recording, e->device, &e->in, &o.in));
  RH_TRY(name_range(recording, e->device, &e->out, &o.out));
  const uint64_t fields[] = {(uintptr_t)o.name,
                             (uintptr_t)o.in.allocation,
                             o.in.offset,
                             o.in.bytes,
                             (uintptr_t)o.out.allocation,
                             o.out.offset,
                             o.out.bytes,
                             o.event,
                             o.awaited_stream,
                             o.awaited_rank,
                             o.is_in_graph};
  rh_call_operands *kept;
  RH_TRY(RH_ENSURE(&recording->operands, recording->trace.arena,
                   rh_key_of_bytes(fields, sizeof fields, 0), kept));
  *kept = o;
  *interned = kept;
  return RH_OK;
}

rh_status rh_recording_add_event(rh_recording *recording, const rh_recorded_event *e) {
  rh_trace *trace = &recording->trace;
  assert(e->device < trace->rank_count &&
         (e->clique == RH_NONE || e->clique < trace->groups.count));
  rh_call_signature signature = {e->kind, RH_CALL_PLAIN, e->type, e->op, .root = e->peer};
  signature.count = RH_MAX_OF(e->in.bytes, e->out.bytes) / rh_type_size(signature.type);
  RH_TRY(intern_operands(recording, e, &signature.operands));
  rh_trace_rank *rank = &trace->ranks[e->device];
  const uint32_t index = (uint32_t)rank->events.count;
  rh_trace_event event = {.group = e->clique == RH_NONE ? NULL : trace->groups.items[e->clique],
                          .rank = e->device,
                          .stream = e->stream,
                          .launch = index};
  if (e->flags & RH_JOINS_GROUP && index) {
    event.launch = rank->events.items[index - 1].launch;
    event.is_batched = rank->events.items[index - 1].is_batched = true;
  }
  RH_TRY(rh_recording_intern(recording, e->source, &event.location));
  RH_TRY(rh_trace_intern(trace, &signature, &event.signature));
  RH_TRY(RH_PUSH(trace->arena, rank->events, event));
  return RH_PUSH(trace->arena, recording->events, (rh_event_position){e->device, index});
}

rh_status rh_recording_add_op(rh_recording *recording, const rh_recorded_op *op) {
  rh_trace_event *event = rh_recording_event(recording, op->event);
  if (op->finished != RH_NEVER && !rh_event_is_finished(event)) {
    rh_event_advance(event, RH_EVENT_FINISHED);
    rh_event_timing *timing;
    RH_TRY(RH_NEW(recording->trace.arena, timing, 1));
    *timing = (rh_event_timing){op->enqueued, op->enqueued, op->started, .finished = op->finished};
    event->timing = timing;
  }
  return RH_PUSH(recording->trace.arena, recording->ops, *op);
}

rh_status rh_recording_report_race(rh_recording *recording, rh_device_id device,
                                   const char *message, const char *source) {
  rh_reported_race race = {0};
  RH_TRY(rh_recording_intern(recording, message, &race.message));
  RH_TRY(rh_recording_intern(recording, source, &race.source));
  size_t at = 0;
  while (at < recording->reported_races.count &&
         (recording->reported_races.items[at].message != race.message ||
          recording->reported_races.items[at].source != race.source))
    at++;
  if (at == MOST_REPORTED_RACES)
    return RH_OK;
  if (at == recording->reported_races.count)
    RH_TRY(RH_PUSH(recording->trace.arena, recording->reported_races, race));
  rh_device_set *devices = &recording->reported_races.items[at].devices;
  RH_TRY(RH_PUSH(recording->trace.arena, *devices, device));
  rh_device_set_sort(devices);
  return RH_OK;
}
