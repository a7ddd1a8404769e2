// Reads the output of nccl-tests and rccl-tests. docs/bench.md says what it copes with.
#ifndef RH_IMPORT_NCCL_TESTS_NCCL_TESTS_H
#define RH_IMPORT_NCCL_TESTS_NCCL_TESTS_H

#include <math.h>

#include "base/text.h"
#include "import/input_file.h"
#include "import/nccl_tests/programs.h"
#include "rehearse/outcome.h"

// One half of a row. What it lacks is NaN.
typedef struct rh_timing {
  double time_us;
  double algbw; // in GB/s
  double busbw;
  double wrong;       // elements; before 2.13, nccl-tests did not count them
  double time_low_us; // the range of a simulated time; otherwise 0
  double time_high_us;
} rh_timing;

#define RH_NO_TIMING ((rh_timing){NAN, NAN, NAN, NAN})

// Ends each row that `bench` did not time on a GPU for each rank. A program that reads the columns
// does not see it, and it outlasts the removal of the table's comments.
#define RH_UNMEASURED_ROW_END " \t \t"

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
  uint32_t calls; // that the time sums up, if the sweep has no `iterations` for all its rows
} rh_measured_row;

// Which collective ran, and on what. 0 is unknown.
typedef struct rh_sweep_shape {
  rh_benchmark collective;
  uint32_t ranks;
  uint32_t gpus_per_node; // of these ranks, on the node that has most
  uint32_t gpus_per_thread;
} rh_sweep_shape;

// The options under which a time is not that of plain calls, enqueued back to back.
typedef struct rh_sweep_method {
  uint32_t aggregated;     // -m, if more than 1
  uint32_t graph_launches; // -G
  uint32_t groups;         // that ran side by side under NCCL_TESTS_SPLIT, if more than 1
  bool is_blocking;        // -z
  bool is_cpu_time;        // -C
} rh_sweep_method;

// The error that ended a sweep.
typedef struct rh_sweep_failure {
  uint32_t line;      // 0 if there was none
  rh_outcome outcome; // an error or a timeout
  const char *host;   // or NULL
  const char *error;
} rh_sweep_failure;

// Texts that the file does not give are NULL. Only a sweep that failed can have no rows.
typedef struct rh_measured_sweep {
  uint32_t line;
  rh_sweep_shape shape; // all known, if it has rows; kernels' own times have no `gpus_per_thread`
  uint32_t nodes;
  uint32_t job_gpus_per_node; // if its ranks were only one group of a job; else 0
  bool may_include_waiting;   // for ranks that came late to a call
  rh_sweep_method method;
  uint32_t iterations; // or 0
  rh_clock clock;      // RH_CLOCK_GPU, unless `bench` wrote it or the ranks shared one card
  const char *backend; // "nccl", unless `bench` wrote it
  const char *gpu;
  const char *other_gpu; // if some rank has another model
  const char *nccl_version;
  const char *tests_version;
  const char *algorithm; // if NCCL's log says that it was forced
  const char *protocol;
  bool has_wrong_values; // by its footer
  bool stops_early;      // it has no footer, and sizes that its header promises are missing
  rh_sweep_failure failure;
  // Where it failed or stopped, with no times. Its size is 0 and its type RH_TYPE_COUNT if unknown.
  rh_measured_row unfinished;
  RH_VECTOR(rh_measured_row) rows;
} rh_measured_sweep;

typedef struct rh_sweep_note {
  uint32_t line;
  const char *message;
} rh_sweep_note;

typedef RH_VECTOR(rh_sweep_note) rh_sweep_notes;

typedef struct rh_nccl_tests {
  RH_VECTOR(rh_measured_sweep) sweeps;
  rh_sweep_notes notes;    // what was inferred or passed over
  rh_sweep_notes gaps;     // the sweeps that stop early, with no error to say why
  rh_sweep_notes refusals; // why a sweep was left out, and the flag that would bring it in
} rh_nccl_tests;

bool rh_nccl_tests_recognise(const rh_source *source);

// `given` supplies what the file neither says nor proves. Fails if it has no row and no
// error. All of `tests` lives in `arena`, and none of it points into the source.
rh_status rh_nccl_tests_read(rh_arena *arena, const rh_source *source, rh_sweep_shape given,
                             rh_nccl_tests *tests);

// "failed at 1 MiB on node02: Test NCCL failure ...", for a sweep that has a failure.
void rh_sweep_add_failure_text(rh_string_builder *text, const rh_measured_sweep *sweep);

// Whether its times are those of plain calls, as `bench` makes them.
static inline bool rh_sweep_method_is_plain(rh_sweep_method method) {
  return !method.aggregated && !method.graph_launches && !method.groups && !method.is_blocking &&
         !method.is_cpu_time;
}

#endif
