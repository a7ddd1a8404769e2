// What each moment waited for last. Followed back from the end of a run, that is its critical path.
// Steps are counted references, so only the chains that might still become that path are kept.
#ifndef RH_MOCK_ENGINE_CRITICAL_PATH_H
#define RH_MOCK_ENGINE_CRITICAL_PATH_H

#include "base/arena.h"
#include "rehearse/result.h"

// A kernel, a transfer or a sleep. Any time between it and its cause was the host's.
typedef struct rh_step {
  struct rh_step *cause;
  rh_nanoseconds end;
  rh_nanoseconds time;
  rh_site site;
  uint64_t history; // a hash of the thunks and times of the whole chain
  rh_device_id device;
  uint32_t references;
  uint32_t depth;
  uint32_t calls; // 0 for one that stands for itself; else it is a sum, and `end` is made up
} rh_step;

typedef struct rh_moment {
  rh_nanoseconds time;
  rh_step *cause; // owned; NULL if nothing but a host came before, or if no trail is kept
} rh_moment;

#define RH_TRAIL_RECENT_BITS 8

// All zero keeps no trail.
typedef struct rh_trail {
  rh_arena *arena;
  const rh_result *result;
  rh_pool steps;
  rh_step **sums;                             // by thunk, while a chain is being folded
  rh_step *last;                              // to end
  rh_step *recent[1 << RH_TRAIL_RECENT_BITS]; // by a hash
} rh_trail;

rh_status rh_trail_begin(rh_trail *trail, rh_arena *arena, const rh_result *result);

// Points `*step` at the step of that work, which the trail keeps until the next is added, or
// at NULL if no trail is kept.
rh_status rh_trail_add(rh_trail *trail, const rh_site *site, rh_device_id device, rh_moment start,
                       rh_nanoseconds end, rh_step **step);

// Frees a step that has no reference left, and the causes that only it had.
void rh_trail_drop(rh_trail *trail, rh_step *step);

// Moves a reference. Either step may be NULL.
static inline void rh_trail_refer(rh_trail *trail, rh_step **reference, rh_step *step) {
  rh_step *old = *reference;
  if (old == step)
    return;
  if (step)
    step->references++;
  *reference = step;
  if (old && --old->references == 0)
    rh_trail_drop(trail, old);
}

// Makes `*moment` the later of the two.
static inline void rh_moment_reach(rh_trail *trail, rh_moment *moment, rh_moment other) {
  if (other.time < moment->time || (other.time == moment->time && moment->cause))
    return;
  moment->time = other.time;
  rh_trail_refer(trail, &moment->cause, other.cause);
}

// Appends the path, which spans the result's whole time.
rh_status rh_trail_conclude(const rh_trail *trail, rh_arena *arena, rh_answers *answers);

#endif
