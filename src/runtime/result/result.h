// How the runtime builds a result.
#ifndef RH_RUNTIME_RESULT_RESULT_H
#define RH_RUNTIME_RESULT_RESULT_H

#include "base/error_origin.h"
#include "rehearse/backend.h"
#include "runtime/fold/fold.h"

// A sample is thinned by this factor. It is odd, so that the sample does not pick the same rank of
// every group of 2, 4 or 8.
#define RH_THINNING 3

// Whether a sample keeps the op since one of the first culprits had not finished it. `culprits` may
// be NULL.
bool rh_is_left_by_culprit(const rh_device_list *culprits, const rh_op *op);

// Counts the op, if it is a finished call with other ranks.
void rh_device_total_add(rh_device_total *total, const rh_op *op);

rh_status rh_result_create(const rh_job *job, const rh_backend *backend, bool record_all,
                           rh_result **result);

// For a run with no job, whose ops have locations in place of thunks.
rh_status rh_result_create_empty(const rh_device_list *devices, const rh_backend *backend,
                                 rh_result **result);

// From the one call to the other, each op of a representative counts for all devices of its class.
rh_status rh_result_fold(rh_result *result, const rh_fold *fold);
void rh_result_unfold(rh_result *result);

// What the result holds lives here.
rh_arena *rh_result_arena(rh_result *result);

// Before the first op: chooses at once the sample that would be left in the end. `counts` has the
// ops of each device, by flattened id.
rh_status rh_result_expect_ops(rh_result *result, const double *counts);

// NULL while the device's finished ops are kept. From then on, a caller may skip rh_result_add_op,
// and itself add them to this and to the result's other totals.
rh_device_total *rh_result_total_if_dropped(rh_result *result, rh_device_id device);

// Whatever is asked of a run ends as one of these, which alone decide whether it passed.
rh_status rh_result_add_check(rh_result *result, const char *subject, rh_verdict verdict,
                              const char *detail);

// The fault at that position in the job has had an effect.
void rh_result_note_fault(rh_result *result, size_t fault);
bool rh_result_has_met_fault(rh_result *result, size_t fault);

// Notes a line of the scenario that a message names. Accepts 0.
rh_status rh_result_involve_line(rh_result *result, uint32_t line);

// Ends the run as an error or a limit, unless it has ended otherwise. Takes ownership of `status`.
void rh_result_stop(rh_result *result, rh_status status);
rh_error_origin rh_result_error_origin(const rh_result *result);

// From now on ops count only in the totals.
rh_status rh_result_skip_ops(rh_result *result);

#endif
