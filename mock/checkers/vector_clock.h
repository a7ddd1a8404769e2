// Vector clocks, with an entry for each stream and host that has done something.
#ifndef RH_MOCK_CHECKERS_VECTOR_CLOCK_H
#define RH_MOCK_CHECKERS_VECTOR_CLOCK_H

#include "base/arena.h"

typedef uint64_t rh_tick;

typedef struct rh_vector_clock {
  RH_VECTOR(rh_tick) ticks; // by timeline, from 1; those past the end are 0
  uint32_t timeline;        // its owner's entry, or 0 until that first advances
} rh_vector_clock;

// Clocks that can be compared. Start with `{arena}`.
typedef struct rh_clock_space {
  rh_arena *arena;
  uint32_t timelines;
  RH_VECTOR(const rh_vector_clock *) clocks;
} rh_clock_space;

static inline rh_tick rh_vector_clock_at(const rh_vector_clock *clock, uint32_t timeline) {
  return timeline < clock->ticks.count ? clock->ticks.items[timeline] : 0;
}

// Adds a clock that is all zero, and must not move afterwards.
static inline rh_status rh_clock_space_add(rh_clock_space *space, const rh_vector_clock *clock) {
  return RH_PUSH(space->arena, space->clocks, clock);
}

rh_status rh_vector_clock_widen(rh_clock_space *space, rh_vector_clock *clock, size_t width);

// Raises each entry of `clock` to at least that of `other`.
static inline rh_status rh_vector_clock_join(rh_clock_space *space, rh_vector_clock *clock,
                                             const rh_vector_clock *other) {
  const size_t width = other->ticks.count;
  if (clock->ticks.count < width)
    RH_TRY(rh_vector_clock_widen(space, clock, width));
  for (size_t i = 1; i < width; i++)
    clock->ticks.items[i] = RH_MAX_OF(clock->ticks.items[i], other->ticks.items[i]);
  return RH_OK;
}

// Adds a tick to the entry of `clock` that belongs to `owner`.
rh_status rh_vector_clock_advance(rh_clock_space *space, rh_vector_clock *clock,
                                  rh_vector_clock *owner);

// Whether some clock has seen one of two ticks of a timeline and not the other.
bool rh_clock_space_tells_apart(const rh_clock_space *space, uint32_t timeline, rh_tick a,
                                rh_tick b);

#endif
