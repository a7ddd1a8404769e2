// Stands in for malloc and its kin, in the test and in every library that it loads.
#ifndef TESTS_MEMORY_ALLOCATOR_H
#define TESTS_MEMORY_ALLOCATOR_H

#include <stdbool.h>
#include <stdlib.h>

typedef struct allocator_state {
  bool is_counting;
  long count;   // of allocations so far
  long failing; // which of them fails, from 1; or 0
  long live;    // blocks, whether or not it is counting
} allocator_state;

// The compiler would assume that malloc does not look at it.
extern volatile allocator_state allocator;

// Starts counting anew.
static inline void fail_allocation(long failing) {
  allocator = (allocator_state){true, 0, failing, allocator.live};
}

// From one allocation that fails to the next, in the usual build and in the sanitizers' slower one.
static inline long stride(long usual, long sanitized) {
  if (getenv("EVERY_ALLOCATION"))
    return 1;
#ifdef RH_SANITIZED
  (void)usual;
  return sanitized;
#else
  (void)sanitized;
  return usual;
#endif
}

#endif
