// Stores that go around the cache. A plain store reads its line first, which is half as much
// traffic again in a job so large that the line would leave the cache before anything used it.
#ifndef RH_CPU_STREAMING_STORE_H
#define RH_CPU_STREAMING_STORE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum {
  RH_LINE = 64,
  RH_BYPASS_FROM = 32 << 20 // bytes that a job writes in all
};

// `to` and `size` are multiples of a line. Call rh_end_bypass before another thread may look.
static inline void rh_bypass_cache(char *restrict to, const char *restrict from, size_t size) {
#ifdef __x86_64__
  for (size_t at = 0; at < size; at += sizeof(__m128i))
    _mm_stream_si128((void *)(to + at), _mm_loadu_si128((const void *)(from + at)));
#else
  memcpy(to, from, size);
#endif
}

static inline void rh_end_bypass(void) {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

#endif
