// Runs a whole job in one call.
#ifndef REHEARSE_RUN_H
#define REHEARSE_RUN_H

#include "rehearse/cluster.h"

RH_BEGIN_DECLARATIONS

// Runs every program, checks what the job expects and records what the buffers hold. A hang, a
// wrong value or an error in the job is a result, not a failure. Either options may be NULL. The
// caller destroys the result.
rh_status rh_run(rh_job *job, rh_backend *backend, const rh_cluster_options *cluster_options,
                 const rh_run_options *run_options, rh_result **result);

RH_END_DECLARATIONS

#endif
