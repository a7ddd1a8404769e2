#include "mock/lookalike/recorder.h"

#include <stdarg.h>
#include <stdio.h>

#include "mock/lookalike/allocations.h"

void rh_recorder_note(rh_lookalike *state, const char *format, ...) {
  rh_long_text note;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(note.text, sizeof note.text, format, arguments);
  va_end(arguments);
  rh_append(&state->notes, "\n  %s", note.text);
}

uint32_t rh_recorder_add_clique(rh_lookalike *state, const char *name,
                                const rh_device_set *devices) {
  RH_CHECK_OR_EXIT(state, rh_recording_add_clique(&state->recording, name, devices));
  return (uint32_t)state->recording.trace.groups.count - 1;
}

// The engine's table of locations has `sites` first, and then one for each event.
rh_site rh_recorder_add_event(rh_lookalike *state, rh_recorded_event event, const char *call) {
  rh_site site = state->sites[event.kind];
  if (!rh_recorder_is_on(state) || state->is_diagnosed)
    return site;
  event.flags |= state->is_recording_graph ? RH_IN_GRAPH : 0;
  event.name = state->origin.name ? state->origin.name : call;
  event.source = state->origin.source;
  RH_CHECK_OR_EXIT(state, rh_client_add_location(
                              &state->client, &(rh_thunk_info){(rh_thunk_kind)event.kind}, &site));
  assert(rh_thunk_get_info(site.thunk)->index ==
         RH_THUNK_KIND_COUNT + state->recording.events.count);
  RH_CHECK_OR_EXIT(state, rh_recording_add_event(&state->recording, &event));
  return site;
}

uint32_t rh_recorder_event_of(const rh_lookalike *state, rh_site site) {
  const uint32_t index = site.thunk ? rh_thunk_get_info(site.thunk)->index : 0;
  return index >= RH_THUNK_KIND_COUNT && index - RH_THUNK_KIND_COUNT < state->recording.events.count
             ? index - RH_THUNK_KIND_COUNT
             : RH_NONE;
}

static void add_op(rh_lookalike *state, const rh_op *op) {
  const rh_recorded_op recorded = {rh_recorder_event_of(state, op->site), op->enqueued, op->started,
                                   op->arrived, op->finished};
  if (recorded.event != RH_NONE)
    RH_CHECK_OR_EXIT(state, rh_recording_add_op(&state->recording, &recorded));
}

rh_site rh_recorder_add_host_wait(rh_lookalike *state, rh_recorded_event event, const char *call,
                                  rh_nanoseconds since, bool is_over) {
  const rh_site site = rh_recorder_add_event(state, event, call);
  const rh_nanoseconds end = is_over ? rh_lookalike_time(state) : RH_NEVER;
  add_op(state,
         &(rh_op){site, .enqueued = since, .started = since, .arrived = end, .finished = end});
  return site;
}

rh_recorded_range rh_recorder_declare(const rh_client_process *process, rh_operation *operation,
                                      rh_region accesses[2], rh_access access, const void *address,
                                      size_t bytes) {
  const rh_allocation *allocation = rh_allocation_find(process, address);
  if (!allocation)
    return (rh_recorded_range){RH_MEMORY_PAGEABLE, .bytes = bytes};
  const uint64_t offset = (uint64_t)((const char *)address - allocation->start);
  assert(operation->other_count < 2);
  operation->others = accesses;
  accesses[operation->other_count++] =
      (rh_region){NULL, bytes, offset, {allocation->buffer, access}};
  return (rh_recorded_range){allocation->gpu ? RH_MEMORY_DEVICE : RH_MEMORY_PINNED,
                             (uint32_t)(allocation->gpu ? allocation->gpu->ordinal : 0),
                             allocation->number, offset, bytes};
}

static rh_recorded_access access_of(const rh_lookalike *state, const rh_memory_access *access) {
  return (rh_recorded_access){rh_recorder_event_of(state, access->site), access->writes,
                              access->low, access->high};
}

// The calls of a group that overlap are misuse, which was reported before they were launched.
void rh_recorder_flush(rh_lookalike *state) {
  rh_result *result = state->client.result;
  rh_hazards *hazards = &state->client.hazards;
  for (size_t i = 0; i < result->ops.count; i++)
    add_op(state, &result->ops.items[i]);
  result->ops.count = 0;
  for (size_t i = 0; i < hazards->all.count && !state->is_diagnosed; i++) {
    const rh_hazard *hazard = hazards->all.items[i];
    const rh_recorded_race race = {access_of(state, &hazard->earlier),
                                   access_of(state, &hazard->later)};
    if (hazard->kind == RH_HAZARD_UNORDERED)
      RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, state->recording.races, race));
  }
  // Only the scenario tells which races are alike, so the limit on their number applies later.
  hazards->all.count = hazards->counts[RH_FINDING_RACE] = 0;
}

void rh_recorder_deny(rh_lookalike *state, rh_assumption assumption) {
  state->recording.false_assumptions |= 1U << assumption;
}

void rh_recorder_assume_connected(rh_lookalike *state) {
  rh_recorder_deny(state, RH_RUNTIME_CONNECT);
  rh_recorder_deny(state, RH_FIRST_USE_BLOCKS_HOST);
}
