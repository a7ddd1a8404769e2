// What happens while a member runs. A listener gets the same events in the same order, wherever
// the members run.
#ifndef RH_SWEEP_EVENTS_H
#define RH_SWEEP_EVENTS_H

#include <jansson.h>

#include "rehearse/verdict.h"
#include "store/store.h"
#include "sweep/members.h"

typedef enum rh_sweep_event_kind {
  RH_MEMBER_LOADING,
  RH_MEMBER_REFUSED,    // `status` says why the member cannot be read or built
  RH_MEMBER_SKIPPED,    // `backend` leaves it out, and `text` says why
  RH_MEMBER_NO_WARM_UP, // on `backend`
  RH_MEMBER_RUNNING,    // on `backend`
  RH_MEMBER_RECORDED,   // `text` is the id of a run that is in the database
  RH_MEMBER_FAULT,      // that run, on a virtual `backend`, has a failure that can be shrunk
  RH_MEMBER_FAILED,     // `status` says why there is no run
  RH_MEMBER_NOT_RUN,    // every backend left it out
  RH_MEMBER_ENDED,      // a failed `status` ends the whole sweep
} rh_sweep_event_kind;

typedef struct rh_sweep_event {
  rh_sweep_event_kind kind;
  const rh_backend_entry *backend;
  const char *text;
  rh_status status;    // the listener owns it
  bool is_other_tasks; // another task of the step ran the member, and has shown it
  rh_outcome outcome;

  // Only RH_MEMBER_RECORDED has these.
  rh_verdict verdict;
  bool has_backend_failed;
  bool is_reference; // later runs of the member are compared with it
  rh_nanoseconds elapsed;
  json_t *comparison; // or NULL
  const rh_backend_entry *compared_with;
} rh_sweep_event;

// A failure of `tell` ends the sweep.
typedef struct rh_event_listener {
  rh_status (*tell)(void *state, const rh_member *member, const rh_sweep_event *event);
  void *state;
} rh_event_listener;

static inline rh_status rh_tell(rh_event_listener listener, const rh_member *member,
                                rh_sweep_event event) {
  return listener.tell(listener.state, member, &event);
}

// Tells of a member that ended with `failure` before its own last event.
static inline rh_status rh_tell_lost(rh_event_listener listener, const rh_member *member,
                                     rh_status failure) {
  RH_TRY(rh_tell(listener, member, (rh_sweep_event){RH_MEMBER_FAILED, .status = failure}));
  return rh_tell(listener, member, (rh_sweep_event){RH_MEMBER_ENDED});
}

#endif
