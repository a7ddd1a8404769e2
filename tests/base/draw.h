// Random numbers that are the same in every run.
#ifndef TESTS_BASE_DRAW_H
#define TESTS_BASE_DRAW_H

#include "base/map.h"

// SplitMix64.
static inline uint64_t draw(uint64_t *seed) {
  return rh_mix(*seed += 0x9e3779b97f4a7c15U);
}

#endif
