// Adds to the recording, from which `rehearse exec` learns of the program. Outside `exec` it keeps
// no events.
#ifndef RH_MOCK_LOOKALIKE_RECORDER_H
#define RH_MOCK_LOOKALIKE_RECORDER_H

#include "mock/lookalike/process.h"

static inline bool rh_recorder_is_on(const rh_lookalike *state) {
  return state->options.is_under_exec;
}

// Adds a line about a thread that is stuck to the message with which the run is about to end.
void rh_recorder_note(rh_lookalike *state, const char *format, ...) RH_PRINTF(2, 3);

// Returns the clique's number. The name may be NULL.
uint32_t rh_recorder_add_clique(rh_lookalike *state, const char *name,
                                const rh_device_set *devices);

// Adds the event, and returns the site under which the engine is to run it. `call` may be NULL.
rh_site rh_recorder_add_event(rh_lookalike *state, rh_recorded_event event, const char *call);

// Returns the number of the event that has this site, or RH_NONE.
uint32_t rh_recorder_event_of(const rh_lookalike *state, rh_site site);

// The same as rh_recorder_add_event for a host's wait that began at `since`, and may be over.
rh_site rh_recorder_add_host_wait(rh_lookalike *state, rh_recorded_event event, const char *call,
                                  rh_nanoseconds since, bool is_over);

// Says where the bytes lie. If the access can race, it is added to the operation's `others`, which
// are in `accesses` and count bytes, since calls may use one allocation with different types.
rh_recorded_range rh_recorder_declare(const rh_client_process *process, rh_operation *operation,
                                      rh_region accesses[2], rh_access access, const void *address,
                                      size_t bytes);

// Takes over the ops that the engine has finished and the races that it has found.
void rh_recorder_flush(rh_lookalike *state);

void rh_recorder_deny(rh_lookalike *state, rh_assumption assumption);

// Has the scenario start with all connections made. It needs that once the program connects where
// the scenario's one host for a device could not: in a capture, or beside other calls on the
// device.
void rh_recorder_assume_connected(rh_lookalike *state);

#endif
