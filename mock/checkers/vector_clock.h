// Vector clocks, with an entry for each stream and host that has done something.
#ifndef RH_MOCK_CHECKERS_VECTOR_CLOCK_H
#define RH_MOCK_CHECKERS_VECTOR_CLOCK_H

#include "base/map.h"

typedef uint64_t rh_tick;

typedef struct rh_vector_clock {
  RH_VECTOR(rh_tick) ticks; // by timeline; those past the end are 0
  uint32_t timeline;        // its owner's entry, or 0 until that first advances
} rh_vector_clock;

// Clocks that can be compared. Start with `{arena}`.
typedef struct rh_clock_space {
  rh_arena *arena;
  uint32_t timelines;
  rh_map by_owner;
  RH_VECTOR(const rh_vector_clock *) clocks;
} rh_clock_space;

static inline rh_tick rh_vector_clock_at(const rh_vector_clock *clock, uint32_t timeline) {
  return timeline < clock->ticks.count ? clock->ticks.items[timeline] : 0;
}

// Finds the clock of `owner`, which starts at zero.
rh_status rh_vector_clock_of(rh_clock_space *space, rh_key owner, rh_vector_clock **clock);

// Raises each entry of `clock` to at least that of `other`.
rh_status rh_vector_clock_join(rh_clock_space *space, rh_vector_clock *clock,
                               const rh_vector_clock *other);

// Adds a tick to the entry of `clock` that belongs to `owner`.
rh_status rh_vector_clock_advance(rh_clock_space *space, rh_vector_clock *clock,
                                  rh_vector_clock *owner);

// Whether some clock has seen one of two ticks of a timeline and not the other.
bool rh_clock_space_tells_apart(const rh_clock_space *space, uint32_t timeline, rh_tick a,
                                rh_tick b);

#endif
