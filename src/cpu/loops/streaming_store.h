// Non-temporal stores, which bypass the cache. A plain store reads its line first, which adds half
// to the memory traffic of a job too large for the cache.
#ifndef RH_CPU_LOOPS_STREAMING_STORE_H
#define RH_CPU_LOOPS_STREAMING_STORE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum {
  RH_CACHE_LINE = 64,
  RH_STREAMING_THRESHOLD = 32 << 20 // bytes that a job writes in all
};

// `to` and `size` are multiples of a line. Call rh_streaming_fence before another thread reads.
static inline void rh_streaming_store(char *restrict to, const char *restrict from, size_t size) {
#ifdef __x86_64__
  for (size_t at = 0; at < size; at += sizeof(__m128i))
    _mm_stream_si128((void *)(to + at), _mm_loadu_si128((const void *)(from + at)));
#else
  memcpy(to, from, size);
#endif
}

static inline void rh_streaming_fence(void) {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

#endif
