// How the runtime builds a result.
#ifndef RH_RUNTIME_RESULT_RESULT_H
#define RH_RUNTIME_RESULT_RESULT_H

#include "rehearse/backend.h"
#include "runtime/job/job.h"

rh_status rh_result_create(const rh_job *job, const rh_backend *backend, bool record_all,
                           rh_result **result);

// For a run with no job, whose ops have locations in place of thunks.
rh_status rh_result_create_empty(const rh_device_list *devices, const rh_backend *backend,
                                 rh_result **result);

// What the result holds lives here.
rh_arena *rh_result_arena(rh_result *result);

// Whatever is asked of a run ends as one of these, which alone decide whether it passed.
rh_status rh_result_add_check(rh_result *result, const char *subject, rh_verdict verdict,
                              const char *detail);

// The fault at that position in the job has had an effect.
void rh_result_note_fault(rh_result *result, size_t fault);
bool rh_result_has_met_fault(rh_result *result, size_t fault);

// Ends the run as an error or a limit, unless it has ended otherwise. Takes ownership of `status`.
void rh_result_stop(rh_result *result, rh_status status);

#endif
