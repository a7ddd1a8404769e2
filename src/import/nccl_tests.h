// Reads the output of nccl-tests, as text or JSON. docs/bench.md says what it copes with.
#ifndef RH_IMPORT_NCCL_TESTS_H
#define RH_IMPORT_NCCL_TESTS_H

#include <math.h>

#include "base/text.h"
#include "import/benchmark.h"
#include "import/source.h"
#include "rehearse/outcome.h"

// One half of a row. What it lacks is NaN.
typedef struct rh_timing {
  double time_us;
  double algbw; // in GB/s
  double busbw;
  double wrong; // elements; before 2.13, nccl-tests did not count them
} rh_timing;

#define RH_NO_TIMING ((rh_timing){NAN, NAN, NAN, NAN})

// It has at least one of its halves.
typedef struct rh_measured_row {
  uint32_t line;
  uint64_t bytes; // 0 where a rank's share rounds down to nothing, and nothing is transferred
  uint64_t count;
  rh_type type;
  const char *op; // NULL unless the collective reduces; may be "mulsum"
  int32_t root;   // -1 unless it has one
  rh_timing out_of_place;
  rh_timing in_place;
} rh_measured_row;

// Which collective ran, and on what. 0 is unknown.
typedef struct rh_sweep_shape {
  rh_benchmark collective;
  uint32_t ranks;
  uint32_t gpus_per_node; // of these ranks, on the node that has most
  uint32_t gpus_per_thread;
} rh_sweep_shape;

// What makes a time mean something else than that of plain calls, enqueued back to back.
typedef struct rh_sweep_method {
  uint32_t aggregated;     // -m, if more than 1
  uint32_t graph_launches; // -G
  uint32_t groups;         // that ran side by side under NCCL_TESTS_SPLIT, if more than 1
  bool is_blocking;        // -z
  bool is_cpu_time;        // -C
} rh_sweep_method;

// Texts that the file does not give are NULL.
typedef struct rh_measured_sweep {
  uint32_t line;
  rh_sweep_shape shape; // all known
  uint32_t nodes;
  rh_sweep_method method;
  uint32_t iterations; // or 0
  rh_clock clock;      // RH_CLOCK_GPU, unless `bench` wrote it or the ranks shared one card
  const char *backend; // "nccl", unless `bench` wrote it
  const char *gpu;
  const char *nccl_version;
  const char *tests_version;
  const char *algorithm; // if NCCL's log says that it was forced
  const char *protocol;
  bool has_failed; // its footer says that values were wrong
  RH_VECTOR(rh_measured_row) rows;
} rh_measured_sweep;

typedef RH_VECTOR(const char *) rh_remarks;

typedef struct rh_nccl_tests {
  RH_VECTOR(rh_measured_sweep) sweeps;
  rh_remarks notes;    // what was inferred or passed over, each after its file and line
  rh_remarks refusals; // why a sweep was left out, and the flag that would bring it in
} rh_nccl_tests;

bool rh_nccl_tests_recognise(const rh_source *source);

// `given` supplies what the file neither says nor proves. Fails if the file has no rows. All of
// `tests` lives in `arena`, and none of it points into the source.
rh_status rh_nccl_tests_read(rh_arena *arena, const rh_source *source, rh_sweep_shape given,
                             rh_nccl_tests *tests);

// Whether its times are those of plain calls, as `bench` makes them.
static inline bool rh_sweep_method_is_plain(rh_sweep_method method) {
  return !method.aggregated && !method.graph_launches && !method.groups && !method.is_blocking &&
         !method.is_cpu_time;
}

#endif
