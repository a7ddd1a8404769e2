// On x86-64 the build compiles this file alone with AVX2 and F16C. Elsewhere nothing chooses it.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "cpu/loops/all.h"

static rh_key hash(const void *bytes, size_t size, uint64_t seed) {
  const XXH128_hash_t value = XXH3_128bits_withSeed(bytes, size, seed);
  return (rh_key){value.high64, value.low64};
}

const rh_loops rh_avx2_loops = {reduce, evaluate, add, store, load, pass, survey, hash};
