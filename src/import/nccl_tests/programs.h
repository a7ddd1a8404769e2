// The programs of nccl-tests, and how they count sizes and bandwidths.
#ifndef RH_IMPORT_NCCL_TESTS_PROGRAMS_H
#define RH_IMPORT_NCCL_TESTS_PROGRAMS_H

#include "rehearse/types.h"

typedef enum rh_benchmark {
  RH_BENCH_NONE,
  RH_BENCH_ALL_REDUCE,
  RH_BENCH_ALL_GATHER,
  RH_BENCH_REDUCE_SCATTER,
  RH_BENCH_ALLTOALL,
  RH_BENCH_BROADCAST,
  RH_BENCH_REDUCE,
  RH_BENCH_SENDRECV, // each rank sends to the next and receives from the one before
  RH_BENCH_GATHER,
  RH_BENCH_SCATTER,
  RH_BENCH_HYPERCUBE,
  RH_BENCH_ALLTOALLV, // each pair has a size of its own, and a row has that of the busiest rank
  RH_BENCH_COUNT,
} rh_benchmark;

typedef struct rh_benchmark_traits {
  const char *name;
  bool is_split; // its size is that of all ranks' shares, and its count that of one
  bool reduces;
  bool has_root;
  bool checks_in_place;
  double bus_weight; // busbw / algbw is this times (n - 1) / n, or 1 if this is 0
} rh_benchmark_traits;

extern const rh_benchmark_traits rh_benchmarks[RH_BENCH_COUNT];

// Takes `all_reduce`, `AllReduce`, `all-reduce`, `all_reduce_perf` and the like.
rh_status rh_benchmark_parse(const char *text, rh_benchmark *benchmark);

// The one with the longest name that `text` holds anywhere, in any of those spellings.
rh_benchmark rh_benchmark_within(const char *text);

// busbw / algbw.
double rh_benchmark_bus_factor(rh_benchmark benchmark, uint32_t ranks);

// The size that is run when `bytes` is asked for: a rank's share is rounded down.
uint64_t rh_benchmark_bytes(rh_benchmark benchmark, uint32_t ranks, rh_type type, uint64_t bytes);

// nccl-tests' name for a type. NULL if it has none.
const char *rh_benchmark_type_name(rh_type type);

#endif
