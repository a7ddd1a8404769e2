#include "mock/lookalike/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/uio.h>
#include <unistd.h>

#include "mock/lookalike/allocations.h"

enum {
  MOST_TEXTS = 3
};

rh_status rh_recorder_open(rh_lookalike *state) {
  const char *path = getenv(RH_RECORDING_VARIABLE);
  if (!path)
    return RH_OK;
  state->recording = open(path, O_RDWR | O_APPEND | O_CLOEXEC);
  if (state->recording < 0)
    return RH_FAIL(RH_UNAVAILABLE, "%s: %s", path, strerror(errno));
  if (flock(state->recording, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return RH_FAIL(RH_FAILED_PRECONDITION, RH_SECOND_PROCESS);
  state->recording_start = lseek(state->recording, 0, SEEK_END);
  rh_recorder_write(state, (rh_entry){RH_ENTRY_START}, NULL, NULL);
  return RH_OK;
}

static struct iovec piece_of(const void *bytes, size_t size) {
  struct iovec piece = {.iov_len = size};
  memcpy(&piece.iov_base, &bytes, sizeof bytes); // an iovec has no const
  return piece;
}

// An entry is one unbuffered write, so that a crash loses nothing and two processes cannot mix
// theirs. A recording with gaps would get a false verdict.
void rh_recorder_write(const rh_lookalike *state, rh_entry entry, const rh_device_set *devices,
                       const char *const *texts) {
  if (!rh_recorder_is_on(state))
    return;
  entry.device_count = devices ? (uint32_t)devices->count : 0;
  struct iovec pieces[2 + MOST_TEXTS] = {
      piece_of(&entry, sizeof entry),
      piece_of(devices ? devices->items : NULL, entry.device_count * sizeof(rh_device_id))};
  int count = 2;
  for (; texts && *texts; texts++) {
    assert(count < 2 + MOST_TEXTS);
    pieces[count] = piece_of(*texts, strlen(*texts) + 1);
    entry.text_size += (uint32_t)pieces[count++].iov_len;
  }
  const size_t size = sizeof entry + pieces[1].iov_len + entry.text_size;
  if (writev(state->recording, pieces, count) != (ssize_t)size) {
    perror("rehearse look-alike: cannot record the program's calls");
    abort();
  }
}

void rh_recorder_note(const rh_lookalike *state, const char *format, ...) {
  char text[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  rh_recorder_write(state, (rh_entry){RH_ENTRY_NOTE}, NULL, (const char *[]){text, NULL});
}

// The engine's table of locations has `sites` first, and then one for each event.
rh_site rh_recorder_add_event(rh_lookalike *state, rh_recorded_event event, const char *call) {
  rh_site site = state->sites[event.kind];
  if (!rh_recorder_is_on(state) || state->is_diagnosed)
    return site;
  event.flags |= state->is_recording_graph ? RH_IN_GRAPH : 0;
  rh_recorder_write(state, (rh_entry){RH_ENTRY_EVENT, .event = event}, NULL,
                    (const char *[]){call, NULL});
  RH_CHECK_OR_EXIT(state, rh_client_add_location(
                              &state->client, &(rh_thunk_info){(rh_thunk_kind)event.kind}, &site));
  assert(rh_thunk_get_info(site.thunk)->index == RH_THUNK_KIND_COUNT + state->event_count);
  state->event_count++;
  return site;
}

uint32_t rh_recorder_event_of(const rh_lookalike *state, rh_site site) {
  const uint32_t index = site.thunk ? rh_thunk_get_info(site.thunk)->index : 0;
  return index >= RH_THUNK_KIND_COUNT && index - RH_THUNK_KIND_COUNT < state->event_count
             ? index - RH_THUNK_KIND_COUNT
             : RH_RECORDED_NONE;
}

static void write_op(const rh_lookalike *state, const rh_op *op) {
  const rh_recorded_op recorded = {rh_recorder_event_of(state, op->site), op->enqueued, op->started,
                                   op->arrived, op->finished};
  if (recorded.event != RH_RECORDED_NONE)
    rh_recorder_write(state, (rh_entry){RH_ENTRY_OP, .op = recorded}, NULL, NULL);
}

rh_site rh_recorder_add_host_wait(rh_lookalike *state, rh_recorded_event event, const char *call,
                                  rh_nanoseconds since, bool is_over) {
  const rh_site site = rh_recorder_add_event(state, event, call);
  const rh_nanoseconds end = is_over ? rh_lookalike_time(state) : RH_NEVER;
  write_op(state,
           &(rh_op){site, .enqueued = since, .started = since, .arrived = end, .finished = end});
  return site;
}

rh_recorded_range rh_recorder_declare(const rh_lookalike *state, rh_operation *operation,
                                      rh_region accesses[2], rh_access access, const void *address,
                                      size_t bytes) {
  const rh_allocation *allocation = rh_allocation_find(state, address);
  if (!allocation)
    return (rh_recorded_range){RH_MEMORY_PAGEABLE, .bytes = bytes};
  const uint64_t offset = (uint64_t)((const char *)address - allocation->start);
  assert(operation->other_count < 2);
  operation->others = accesses;
  accesses[operation->other_count++] =
      (rh_region){NULL, bytes, offset, {allocation->buffer, access}};
  return (rh_recorded_range){allocation->gpu ? RH_MEMORY_DEVICE : RH_MEMORY_PINNED,
                             (uint16_t)(allocation->gpu ? allocation->gpu->ordinal : 0),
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
    write_op(state, &result->ops.items[i]);
  result->ops.count = 0;
  for (size_t i = 0; i < hazards->all.count && !state->is_diagnosed; i++) {
    const rh_hazard *hazard = hazards->all.items[i];
    const rh_recorded_race race = {access_of(state, &hazard->earlier),
                                   access_of(state, &hazard->later)};
    if (hazard->kind == RH_HAZARD_UNORDERED)
      rh_recorder_write(state, (rh_entry){RH_ENTRY_RACE, .race = race}, NULL, NULL);
  }
  // Only `exec` knows which races are alike, so the limit on their number applies there.
  hazards->all.count = hazards->counts[RH_FINDING_RACE] = 0;
}

void rh_recorder_deny(const rh_lookalike *state, rh_assumption assumption) {
  rh_recorder_write(state, (rh_entry){RH_ENTRY_ASSUMPTION, .value = assumption}, NULL, NULL);
}

void rh_recorder_assume_connected(rh_lookalike *state) {
  if (state->is_scenario_connected)
    return;
  state->is_scenario_connected = true;
  rh_recorder_deny(state, RH_RUNTIME_CONNECT);
  rh_recorder_deny(state, RH_FIRST_USE_BLOCKS_HOST);
}
