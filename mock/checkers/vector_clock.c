#include "mock/checkers/vector_clock.h"

rh_status rh_vector_clock_of(rh_clock_space *space, rh_key owner, rh_vector_clock **clock) {
  RH_TRY(RH_ENSURE(&space->by_owner, space->arena, owner, *clock));
  return space->clocks.count < space->by_owner.count ? RH_PUSH(space->arena, space->clocks, *clock)
                                                     : RH_OK;
}

static rh_status widen(rh_clock_space *space, rh_vector_clock *clock, size_t width) {
  while (clock->ticks.count < width)
    RH_TRY(RH_PUSH(space->arena, clock->ticks, 0));
  return RH_OK;
}

rh_status rh_vector_clock_join(rh_clock_space *space, rh_vector_clock *clock,
                               const rh_vector_clock *other) {
  RH_TRY(widen(space, clock, other->ticks.count));
  for (size_t i = 0; i < other->ticks.count; i++)
    clock->ticks.items[i] = RH_MAX_OF(clock->ticks.items[i], other->ticks.items[i]);
  return RH_OK;
}

rh_status rh_vector_clock_advance(rh_clock_space *space, rh_vector_clock *clock,
                                  rh_vector_clock *owner) {
  if (!owner->timeline)
    owner->timeline = ++space->timelines;
  RH_TRY(widen(space, clock, (size_t)owner->timeline + 1));
  clock->ticks.items[owner->timeline]++;
  return RH_OK;
}

bool rh_clock_space_tells_apart(const rh_clock_space *space, uint32_t timeline, rh_tick a,
                                rh_tick b) {
  for (size_t i = 0; i < space->clocks.count; i++) {
    const rh_tick seen = rh_vector_clock_at(space->clocks.items[i], timeline);
    if ((seen >= a) != (seen >= b))
      return true;
  }
  return false;
}
