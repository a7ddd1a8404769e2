// Checks a finished run against what its job expects.
#ifndef RH_RUN_EXPECT_H
#define RH_RUN_EXPECT_H

#include "runtime/cluster.h"

// A run that has ended, and a way to its buffers.
typedef struct rh_finished_run {
  const rh_job *job;
  rh_result *result;
  bool is_real; // it is not virtual, and so has seen no wait graph, labels or faults
  void *state;

  // Reads a region, whose address is not set. The contents are valid until the next call.
  rh_status (*view)(void *state, uint32_t flattened_id, const rh_region *region,
                    const void **contents);
  bool keeps_views; // the contents stay valid after that too

  // Virtual GPUs that ran the job to its end, and know its rounding and undefined elements; or
  // NULL.
  const rh_cluster *reference;
  rh_payload_policy payload_policy;
  bool is_brief;         // no buffer is snapshotted
  bool follows_schedule; // so hosts waited for their turns, and its times are no prediction
} rh_finished_run;

static inline bool rh_finished_run_holds(const rh_finished_run *run, const rh_buffer *buffer) {
  return rh_has_payload(buffer, run->payload_policy);
}

// Checks all that the job expects, and keeps what the buffers hold.
rh_status rh_check_and_snapshot(const rh_finished_run *run, const rh_cluster_options *options);

// Narrows a device's region to its first range of one error bound. docs/format.md gives the rule.
rh_status rh_find_error_bound(const rh_finished_run *run, uint32_t flattened_id, rh_region *region,
                              rh_error_bound *error_bound);

// Adds a check for each expected buffer, and a `wrong_value` finding for each that fails.
rh_status rh_expect_buffers(const rh_finished_run *run);

// Adds a check for each fault that had no effect, since then the run is not the one that was asked
// for.
rh_status rh_expect_faults(const rh_finished_run *run);

// Adds an `out_of_memory` finding if a simulated device needs more than it has.
rh_status rh_expect_memory(const rh_finished_run *run);

// Adds the other checks.
rh_status rh_expect_outcome(const rh_finished_run *run);

#endif
