// Writes random jobs that never hang, with streams, graphs, syncs and links that are shared.
#ifndef TESTS_GENERATED_TIMED_JOBS_H
#define TESTS_GENERATED_TIMED_JOBS_H

#include "base/arena.h"

// A copy of a job takes two leaves, of two nodes with two GPUs each.
enum {
  GPUS_PER_NODE = 2,
  GPUS_PER_LEAF = 4,
  GPUS = 8
};

// How a job is run.
typedef struct variant {
  const char *name;
  uint32_t window;
  uint32_t copies;
  uint32_t idle_copies;
  bool is_renumbered;
  bool shuffles_ties;
  bool skips_races;
  uint64_t memory;
  bool suits_compiler; // the job is another: it has only what a compiled job can take, and more
                       // kinds of that
  uint32_t turns;      // of a loop around the first program, unless it is 0
} variant;

// The programs of a seed are the same in every variant.
const char *write_timed_job(rh_arena *arena, uint64_t seed, const variant *v);

#endif
