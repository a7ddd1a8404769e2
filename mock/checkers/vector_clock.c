#include "mock/checkers/vector_clock.h"

rh_status rh_vector_clock_widen(rh_clock_space *space, rh_vector_clock *clock, size_t width) {
  while (clock->ticks.count < width)
    RH_TRY(RH_PUSH(space->arena, clock->ticks, 0));
  return RH_OK;
}

rh_status rh_vector_clock_advance(rh_clock_space *space, rh_vector_clock *clock,
                                  rh_vector_clock *owner) {
  if (!owner->timeline)
    owner->timeline = ++space->timelines;
  if (clock->ticks.count <= owner->timeline)
    RH_TRY(rh_vector_clock_widen(space, clock, (size_t)owner->timeline + 1));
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
