// A sweep as its file gives it, before the missing parts of its shape are inferred.
#ifndef RH_IMPORT_NCCL_TESTS_RAW_SWEEP_H
#define RH_IMPORT_NCCL_TESTS_RAW_SWEEP_H

#include "import/nccl_tests/nccl_tests.h"

#define RH_TOO_SLOW "its average bus bandwidth is below NCCL_TESTS_MIN_BW"

typedef struct rh_listed_rank {
  uint32_t rank;
  uint32_t group;
  const char *host;
  const char *gpu; // tells it from its host's others; NULL if the file cannot
  uint32_t others; // that follow it in the same process, and are not listed
} rh_listed_rank;

// -b, -e, -i and -f. All 0 if the header does not give them.
typedef struct rh_size_steps {
  double least;
  double most;
  double step;
  bool is_factor;
} rh_size_steps;

typedef struct rh_raw_sweep {
  rh_measured_sweep sweep; // its rows' ops and roots are as printed
  const char *program;     // that the header names
  rh_benchmark mentioned;  // by a command line or a log line nearby
  uint32_t logged_ranks;   // by NCCL or by `bench`
  uint32_t logged_per_node;
  uint32_t assumed_per_node; // unless a flag says otherwise
  RH_VECTOR(rh_listed_rank) listed;
  bool has_unmeasured_rows; // by their ends
  bool has_heading;
  bool has_op_column;
  bool lacks_root_column; // which all tests have since 2.13
  bool checks_in_place;   // some row has a check of that half
  bool skips_in_place;    // some row has a check of the other half only
  uint32_t lost_rows;     // that began, but whose times could not be read
  uint32_t first_lost_line;
  rh_size_steps sizes;
  rh_measured_row last_begun; // its line is 0 if no row has begun, or the last one's sizes disagree
  bool has_footer;
} rh_raw_sweep;

typedef RH_VECTOR(rh_raw_sweep) rh_raw_sweeps;

static inline rh_raw_sweep rh_raw_sweep_start(uint32_t line) {
  return (rh_raw_sweep){.sweep = {.line = line, .clock = RH_CLOCK_GPU, .backend = "nccl"}};
}

// Adds the row, or counts it as lost if its sizes disagree or it has no time.
rh_status rh_raw_sweep_add(rh_arena *arena, rh_raw_sweep *raw, rh_measured_row row, bool *is_added);

// Sets `stops_early` and `unfinished`. The shape must be known by then.
void rh_raw_sweep_find_end(rh_raw_sweep *raw);

// Takes the model of a rank's GPU, which may be NULL or empty.
rh_status rh_raw_sweep_add_gpu(rh_arena *arena, rh_raw_sweep *raw, const char *name);

// The first brace that starts a line, or NULL.
const char *rh_find_json_object(const char *text);

// Each appends the sweeps that have rows, lost some, failed, or have a header with sizes.
rh_status rh_raw_sweeps_from_text(rh_arena *arena, const rh_source *source, rh_raw_sweeps *raws);
rh_status rh_raw_sweeps_from_json(rh_arena *arena, const rh_source *source, rh_raw_sweeps *raws);

// The same for the CSV or JSON of rccl-tests.
bool rh_rccl_report_recognise(const rh_source *source);
rh_status rh_raw_sweeps_from_rccl_report(rh_arena *arena, const rh_source *source,
                                         rh_raw_sweeps *raws);

// "2.27.3" for 22703.
rh_short_string rh_format_nccl_version(uint32_t code);

// Completes the sweep's shape, and says in `notes` what was not stated. RH_INVALID_ARGUMENT names
// the flags that are needed.
rh_status rh_raw_sweep_infer_shape(rh_raw_sweep *raw, const char *path, rh_sweep_shape given,
                                   rh_string_builder *notes);

#endif
